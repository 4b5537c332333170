import { request } from "../api.js";

/** What the hub last said about its tools, pods, servers and switches. It sends `change` after each read. */
export class HubState extends EventTarget {
  #reads = 0;
  tools = [];
  pods = [];
  servers = [];
  switches = [];

  async refresh() {
    const mine = ++this.#reads;
    const parts = ["overview", "pods", "servers", "switches"].map((part) => request("GET", `/api/admin/${part}`));
    const answers = await Promise.allSettled(parts);
    if (mine !== this.#reads) return;
    // Kill switches must stay within reach while the trust registry is down.
    Object.assign(this, ...answers.map((answer) => answer.value));
    this.dispatchEvent(new Event("change"));
    await Promise.all(parts);
  }

  /** After a change that succeeded. A failed read shows at the next round, not as its failure. */
  catchUp() {
    return this.refresh().catch(() => {});
  }

  isOff(target, name) {
    return this.switches.some((one) => one.target === target && one.name === name);
  }

  async setSwitch(target, name, off) {
    await request("POST", "/api/admin/switches", { target, name, off });
    await this.catchUp();
  }
}
