const MESSAGE_TYPE = "memd";

/** Pi's extension. It adds text as a custom message, which the person does not see and memd does not read back. */
export default function (pi) {
  let owesBrief = false; // Whether there has been a compaction that no brief has followed yet.

  function ask(context, name, fields) {
    const session = context.sessionManager.getSessionId();
    return recall({ hook_event_name: name, session_id: session, cwd: context.cwd, ...fields });
  }

  /** Tell memd what the model has on the branch that is now current. Going back to the first prompt drops the brief. */
  async function announce(event, context) {
    const { sessionManager } = context;
    let source = "startup";
    if (sessionManager.getBranch().some((entry) => entry.customType === MESSAGE_TYPE)) {
      source = sessionManager.getHeader()?.parentSession ? "fork" : "resume";
    }
    await ask(context, "SessionStart", { source });
  }

  async function noteCompaction(event, context) {
    owesBrief = true;
    await ask(context, "PreCompact");
  }

  async function addToPrompt({ prompt }, context) {
    owesBrief = false;
    const content = await ask(context, "UserPromptSubmit", { prompt });
    return content ? { message: { customType: MESSAGE_TYPE, content, display: false } } : undefined;
  }

  async function addToResult({ toolName, input, content, structuredContent, isError, parentToolCallId }, context) {
    if (parentToolCallId) return undefined; // A script reads this result, not the model.
    const texts = [];
    if (toolName === "bash" && isError) {
      const error = content.map((block) => block.text ?? "").join("\n");
      texts.push(await ask(context, "PostToolUseFailure", { tool_input: input, error }));
    }
    if (owesBrief) {
      owesBrief = false; // The work goes on without a prompt, so the brief comes here.
      texts.push(await ask(context, "UserPromptSubmit", { prompt: "" }));
    }
    const added = texts.filter(Boolean).map((text) => ({ type: "text", text }));
    return added.length ? { content: [...content, ...added], structuredContent } : undefined;
  }

  pi.on("session_start", harmless(announce));
  pi.on("session_tree", harmless(announce));
  pi.on("session_compact", harmless(noteCompaction));
  pi.on("before_agent_start", harmless(addToPrompt));
  pi.on("tool_result", harmless(addToResult));
}
