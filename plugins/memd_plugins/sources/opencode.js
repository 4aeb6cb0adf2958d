/** OpenCode's plugin. It adds text as a synthetic part, which the person does not see and memd does not read back. */
export const Memd = async ({ directory }) => {
  const parents = new Map(); // By the id of a subagent's session.
  const unprompted = new Set(); // The new sessions that have had no prompt.
  const compacted = new Set(); // The sessions that have had no brief since their compaction.
  let announced = Promise.resolve(); // OpenCode does not wait for the handler of its events, so a prompt does.

  function ask(session, name, fields) {
    const parent = parents.get(session);
    const asker = parent ? { session_id: parent, agent_id: session } : { session_id: session };
    return recall({ hook_event_name: name, cwd: directory, ...asker, ...fields });
  }

  async function askAboutPrompt(session, prompt) {
    unprompted.delete(session);
    compacted.delete(session);
    await announced;
    return ask(session, "UserPromptSubmit", { prompt });
  }

  return {
    event: harmless(({ event: { type, properties } }) => {
      const { info, part, sessionID } = properties;
      if (type === "session.created") unprompted.add(info.id);
      if (type === "session.created" || type === "session.updated") parents.set(info.id, info.parentID);
      if (type === "session.compacted") {
        compacted.add(sessionID);
        announced = ask(sessionID, "PreCompact");
      }
      const isRecall = type === "message.part.updated" && part.synthetic && part.text.startsWith("<memd-recall>");
      if (isRecall && unprompted.delete(part.sessionID)) {
        announced = ask(part.sessionID, "SessionStart", { source: "fork" }); // It was copied from another session.
      }
    }),

    "chat.message": harmless(async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const lastId = parts.map((part) => part.id).sort().at(-1);
      if (!lastId) return;
      const text = await askAboutPrompt(sessionID, typed.map((part) => part.text).join("\n"));
      if (!text) return;
      // Parts are replayed in the order of their ids.
      parts.push({ id: `${lastId}memd`, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    }),

    "tool.execute.after": harmless(async ({ tool, sessionID, args }, result) => {
      if (typeof result.output !== "string") return;
      const texts = [];
      if (tool === "bash" && result.metadata?.exit !== 0) {
        texts.push(await ask(sessionID, "PostToolUseFailure", { tool_input: args, error: result.output }));
      }
      if (compacted.has(sessionID)) {
        texts.push(await askAboutPrompt(sessionID, "")); // The work goes on without a prompt, so the brief comes here.
      }
      result.output = [result.output, ...texts.filter(Boolean)].join("\n\n");
    }),
  };
};
