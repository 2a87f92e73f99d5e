// A reporter for node's test runner. It writes each event at once, so that a hang loses none.
import { appendFileSync } from "node:fs";

const KINDS = new Set(["dequeue", "complete", "start", "pass", "fail", "stderr"]);

export default async function* (source) {
  for await (const { type, data } of source) {
    const kind = type.replace("test:", "");
    if (!KINDS.has(kind)) continue;
    const { details = {}, ...event } = data;
    const cause = details.error?.cause ?? details.error;
    const more = {
      kind,
      suite: details.type === "suite",
      seconds: (details.duration_ms ?? 0) / 1000,
      failure: details.error?.failureType,
      signal: details.error?.signal,
      text: cause === undefined ? "" : String(cause?.stack ?? cause?.message ?? cause),
    };
    appendFileSync(process.env.AIR_EVENTS, JSON.stringify({ ...event, ...more }) + "\n");
  }
}
