// Sending captures to padlab's HTTP service.

import { within } from "./waiting.js";
import { Problem } from "./words.js";

const BY_STATUS = {
  400: "badFile",
  401: "token",
  403: "forbidden",
  408: "silent",
  413: "tooLarge",
  415: "badFile",
  422: "group",
  429: "noAttempts",
  502: "stopped",
  503: "busy",
  504: "silent",
};

export class Service {
  constructor(address, settings) {
    this.address = new URL(address.replace(/\/?$/, "/"), document.baseURI);
    this.settings = settings;
  }

  async prepare() {}

  /** Judges a capture. With `preview`, the service returns it as a JPEG, since browsers cannot show every format. */
  async check(capture, { signal, patience, preview }) {
    const { token, group, device } = this.settings();
    const address = new URL("v1/check", this.address);
    for (const [name, value] of Object.entries({ group, device, preview })) {
      if (value) address.searchParams.set(name, value);
    }
    // The file is read first, or a folder or a deleted file would look like a lost connection.
    const body = await capture.arrayBuffer().catch(() => Promise.reject(new Problem("badFile")));
    const request = within(patience, signal);
    let response;
    try {
      const headers = token ? { Authorization: `Bearer ${token}` } : {};
      response = await fetch(address, { method: "POST", body, headers, signal: request });
      if (response.ok) return await response.json();
    } catch {
      throw new Problem(request.aborted ? "silent" : "stopped");
    }
    throw new Problem(BY_STATUS[response.status] ?? "failed");
  }

  close() {}
}
