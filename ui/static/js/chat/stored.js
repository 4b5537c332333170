/** A stored conversation as the events that first drew it: one list for each turn. */
export function storedTurns({ messages, approvals }) {
  const turns = [];
  let traceId;
  for (const message of messages) {
    const isQuestion = message.role === "user";
    if (isQuestion || message.traceId !== traceId) {
      traceId = message.traceId;
      turns.push([["start", { traceId, maskedMessage: isQuestion ? message.text : "" }]]);
    }
    if (isQuestion) continue;
    const events = turns.at(-1);
    if (message.text.trim()) events.push(["delta", message]);
    for (const call of message.toolCalls) {
      const asked = approvals.find(({ id }) => id === call.id);
      events.push(["tool_call", call]);
      if (asked) events.push(["approval_required", asked]);
      else if (call.decision) events.push(["tool_result", call]);
    }
  }
  return turns;
}
