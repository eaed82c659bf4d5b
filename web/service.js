// Sending captures, and the frames of a session, to padlab's HTTP service.

import { pause, within } from "./waiting.js";
import { Problem } from "./words.js";

// A refusal is looked up by its code, and then by its status.
const CAMERA_BY_STATUS = {
  401: "token",
  403: "forbidden",
  408: "silent",
  429: "noAttempts",
  502: "stopped",
  503: "busy",
  504: "silent",
  unknown_group: "group",
};
const FILE_BY_STATUS = { ...CAMERA_BY_STATUS, 400: "badFile", 413: "tooLarge", 415: "badFile" };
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
// What to tell the developer about a refusal that has no `detail`, and so is not padlab's own.
const NOT_THE_SERVICE = "Check that the attribute `service` is the address of padlab serve, or of your back end.";
const HINTS = {
  404: NOT_THE_SERVICE,
  405: NOT_THE_SERVICE,
  413: "Raise the proxy's limit on uploads, which in nginx is client_max_body_size.",
  502: "The proxy cannot reach the service.",
};
const DECISIONS = ["bona_fide", "attack", "no_decision"];
const PROMPTS = ["look", "left", "right", "done"];

export class Service {
  constructor(address, settings) {
    this.address = routeOf(address, "v1/check");
    this.settings = settings;
  }

  async prepare() {}

  /** Judges a capture. The service returns a file as a JPEG too, since browsers cannot show every format. */
  async check(capture, { isFile, ...waiting }) {
    const { token, group, device } = this.settings();
    const address = new URL(this.address);
    for (const [name, value] of Object.entries({ group, device, preview: isFile })) {
      if (value) address.searchParams.set(name, value);
    }
    const problems = isFile ? FILE_BY_STATUS : CAMERA_BY_STATUS;
    return withDecision(await post(address, capture, { token, problems, ...waiting }));
  }

  close() {}
}

/** Returns a back end's answer, if it has a decision. The component can do without its other fields. */
export function withDecision(answer) {
  if (!DECISIONS.includes(answer?.decision)) throw lacking("decision", DECISIONS);
  return answer;
}

export class Session {
  /** `given` is the session's `id` and `token`, or a Response with them, or a function that returns either. */
  static async open(address, given, patience) {
    let opened;
    try {
      const late = () => Promise.reject(new Error(`No answer came in ${patience / 1000} seconds.`));
      opened = await Promise.race([typeof given === "function" ? given() : given, pause(patience).then(late)]);
      if (opened instanceof Response && opened.ok) opened = await opened.json();
    } catch (cause) {
      throw new Problem("notOpened", "The page's `session` gave no session.", cause);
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
      if (!PROMPTS.includes(step?.prompt)) throw lacking("prompt", PROMPTS);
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
  const body = await capture.arrayBuffer().catch((error) => {
    throw new Problem("badFile", "The file cannot be read.", error);
  });
  const request = within(patience, signal);
  let response;
  try {
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    response = await fetch(address, { method: "POST", body, headers, signal: request });
    if (response.ok) return await response.json();
  } catch (cause) {
    if (request.aborted) throw new Problem("silent", `${address} did not answer in ${patience / 1000} seconds.`);
    if (cause instanceof SyntaxError) throw new Problem("failed", `${response.url} gave no JSON. ${NOT_THE_SERVICE}`);
    const { origin } = location;
    const hint = address.origin === origin ? "" : ` If it is running, it needs --allow-origin ${origin}.`;
    throw new Problem("stopped", `${address} cannot be reached.${hint}`, cause);
  }
  throw await refusal(response, problems, "failed");
}

/** The visitor is told what to do, and the developer finds the server's own words in the cause. */
async function refusal(response, problems, otherwise) {
  const { status, url } = response;
  const { code, detail = HINTS[status] ?? "" } = (await response.json().catch(() => {})) ?? {};
  const words = typeof detail === "string" ? detail : JSON.stringify(detail);
  return new Problem(problems[code] ?? problems[status] ?? otherwise, `${url} answered ${status}. ${words}`);
}

function lacking(field, values) {
  const choice = values ? ` that is one of ${values.join(", ")}` : "";
  return new Problem("failed", `The back end's answer needs a field "${field}"${choice}.`);
}
