import { events, request } from "../api.js";
import { pause } from "../dom.js";

const BUSY_TRIES = 10;

/** The hub's side of the conversation that is on the page. */
export class Conversation {
  id = null;

  /** With no message, it goes on from where the conversation stands. */
  async *ask(message, signal) {
    for (let tries = 1; ; tries++) {
      try {
        const body = { message, resume: message === null, conversationId: this.id };
        for await (const [name, data] of events("/api/chat", body, signal)) {
          if (name === "start") this.id = data.conversationId;
          yield [name, data];
        }
        return;
      } catch (error) {
        // A turn that was just stopped takes a moment to let go of the conversation.
        if (error.code !== "CONVERSATION_BUSY" || tries === BUSY_TRIES) throw error;
        await pause(200);
      }
    }
  }

  /** Erases its values from the vault. */
  async end() {
    if (!this.id) return;
    await request("DELETE", `/api/conversations/${this.id}`).catch((error) => {
      if (error.code !== "CONVERSATION_NOT_FOUND") throw error;
    });
    this.id = null;
  }
}
