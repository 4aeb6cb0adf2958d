import { execFile } from "node:child_process";

const HOOK_TIMEOUT_MS = 5000; // The hook gives up by itself long before.

/** Hand an event to `memd hook`, and return the text to add for the model. Any failure gives "". */
function recall(event) {
  return new Promise((resolve) => {
    const [program, ...words] = HOOK_COMMAND;
    const options = { timeout: HOOK_TIMEOUT_MS, killSignal: "SIGKILL" };
    const hook = execFile(program, words, options, (_error, output) => resolve(output));
    hook.stdin.on("error", () => {}); // It may exit without reading.
    hook.stdin.end(JSON.stringify(event));
  })
    .then((output) => JSON.parse(output).hookSpecificOutput.additionalContext)
    .catch(() => "");
}

/** Return a handler that does the same as `handler`, but never throws into the agent. */
function harmless(handler) {
  return async (...values) => {
    try {
      return await handler(...values);
    } catch {
      return undefined;
    }
  };
}
