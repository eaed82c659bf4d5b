// Sending captures, and the frames of a session, to padlab's HTTP service.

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
const OPENING_BY_STATUS = { 429: "noAttempts", 503: "busy" };
const FRAME_BY_STATUS = {
  ...OPENING_BY_STATUS,
  401: "expired",
  404: "expired",
  408: "silent",
  409: "ended",
  410: "expired",
  502: "stopped",
  504: "silent",
  frame_in_progress: "busy", // A 429 has this code while a frame that timed out is still being judged.
};
const PROMPTS = ["look", "left", "right", "done"];

export class Service {
  constructor(address, settings) {
    this.address = routeOf(address, "v1/check");
    this.settings = settings;
  }

  async prepare() {}

  /** Judges a capture. With `preview`, the service returns it as a JPEG, since browsers cannot show every format. */
  async check(capture, { preview, ...waiting }) {
    const { token, group, device } = this.settings();
    const address = new URL(this.address);
    for (const [name, value] of Object.entries({ group, device, preview })) {
      if (value) address.searchParams.set(name, value);
    }
    const answer = await post(address, capture, { token, problems: BY_STATUS, ...waiting });
    if (typeof answer?.decision !== "string") throw lacking("decision");
    return answer;
  }

  close() {}
}

export class Session {
  /** `given` is the session's `id` and `token`, or a Response with them, or a function that returns either. */
  static async open(address, given) {
    let opened;
    try {
      opened = await (typeof given === "function" ? given() : given);
      if (opened instanceof Response && opened.ok) opened = await opened.json();
    } catch (cause) {
      throw new Problem("notOpened", { cause });
    }
    if (opened instanceof Response) throw await refusal(opened, OPENING_BY_STATUS, "notOpened");
    for (const field of ["id", "token"]) if (!opened?.[field]) throw lacking(field);
    return new Session(address, opened);
  }

  constructor(address, { id, token }) {
    this.address = routeOf(address, `v1/sessions/${encodeURIComponent(id)}/frames`);
    this.id = id;
    this.token = token;
  }

  /** Sends a frame, and returns what the person should do next: `prompt`, `code` and `reason`. */
  async observe(picture, waiting) {
    try {
      const step = await post(this.address, picture, { token: this.token, problems: FRAME_BY_STATUS, ...waiting });
      if (!PROMPTS.includes(step?.prompt)) throw lacking("prompt");
      return step;
    } catch (problem) {
      // The answer that said "done" was lost on the way.
      if (problem.message === "ended") return { prompt: "done" };
      throw problem;
    }
  }
}

function routeOf(service, route) {
  return new URL(route, new URL(service.replace(/\/?$/, "/"), document.baseURI));
}

async function post(address, capture, { token, problems, signal, patience }) {
  // The file is read first, or a folder or a deleted file would look like a lost connection.
  const body = await capture.arrayBuffer().catch(() => Promise.reject(new Problem("badFile")));
  const request = within(patience, signal);
  let response;
  try {
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    response = await fetch(address, { method: "POST", body, headers, signal: request });
    if (response.ok) return await response.json();
  } catch (cause) {
    if (cause instanceof SyntaxError) throw new Problem("failed", { cause });
    throw new Problem(request.aborted ? "silent" : "stopped", { cause });
  }
  throw await refusal(response, problems, "failed");
}

/** The visitor is told what to do, and the developer finds the server's own words in the cause. */
async function refusal(response, problems, otherwise) {
  const { code, detail = "" } = (await response.json().catch(() => {})) ?? {};
  const cause = new Error(`${response.url} answered ${response.status}. ${detail}`);
  return new Problem(problems[code] ?? problems[response.status] ?? otherwise, { cause });
}

function lacking(field) {
  return new Problem("failed", { cause: new Error(`The server's answer has no "${field}".`) });
}
