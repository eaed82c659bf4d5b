// Requests to the service. Whatever goes wrong becomes a Problem, with words for the user.

import { MESSAGES, tooLarge } from "./words.js";

const BY_STATUS = {
  400: MESSAGES.unreadable,
  401: MESSAGES.token,
  403: MESSAGES.forbidden,
  408: MESSAGES.silent,
  502: MESSAGES.stopped,
  503: MESSAGES.busy,
  504: MESSAGES.silent,
};

export class Problem extends Error {
  constructor(words) {
    super(words[0]);
    this.words = words;
  }
}

export const service = { token: "", detector: null };

export async function ask(path, { body, signal, patience }) {
  const timeout = AbortSignal.timeout(patience);
  let response;
  try {
    response = await fetch(path, {
      method: body ? "POST" : "GET",
      body,
      headers: service.token ? { Authorization: `Bearer ${service.token}` } : {},
      signal: AbortSignal.any([timeout, signal ?? timeout]),
    });
    if (response.ok) return await response.json();
  } catch {
    throw new Problem(timeout.aborted ? MESSAGES.silent : MESSAGES.stopped);
  }
  if (response.status === 413) throw new Problem(tooLarge(service.detector));
  throw new Problem(BY_STATUS[response.status] ?? MESSAGES.failed);
}
