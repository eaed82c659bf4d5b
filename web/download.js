// Downloading a large file over a bad network, and keeping it in the browser's cache.

import { pause, within } from "./waiting.js";
import { Problem } from "./words.js";

const CACHE = "padlab";
const STALL_MS = 15_000;
const TRIES = 3;
const RETRY_MS = 1000;
const ASKING_MS = 8000;
// Some hosts give every file the same date, in 1970 or 1980.
const EARLIEST_TRUE_DATE = Date.UTC(2000, 0);

/**
 * Returns a file's `content` as a Blob, with its `headers` and its `url` after any redirect.
 * `onProgress` is called with the address, the bytes so far and, if it is known, the bytes in all.
 */
export async function download(address, options) {
  for (let tries = 1; ; tries++) {
    try {
      return await downloadOnce(address, options);
    } catch (error) {
      if (error instanceof Problem || options.signal.aborted) throw error;
      const hint = new URL(address).origin === location.origin ? "" : " Its server must allow this page by CORS.";
      if (tries === TRIES) throw new Problem("notDownloaded", `${address} failed ${TRIES} times.${hint}`, error);
      await pause(RETRY_MS);
    }
  }
}

async function downloadOnce(address, { signal, onProgress, cache }) {
  signal.throwIfAborted();
  const request = new AbortController();
  signal.addEventListener("abort", () => request.abort(), { signal: request.signal });
  const unlessStalled = (step) =>
    new Promise((resolve, reject) => {
      const timer = setTimeout(reject, STALL_MS, new Error(`No data came for ${STALL_MS / 1000} seconds.`));
      step.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  try {
    const response = await unlessStalled(fetch(address, { cache, signal: request.signal }));
    const { headers, status, url } = response;
    if (status >= 500) throw new Error(`It answered ${status}.`);
    if (!response.ok) throw new Problem("notLoaded", `${address} answered ${status}.`);
    // With compression, Content-Length counts other bytes than those that are read here.
    const total = headers.has("Content-Encoding") ? 0 : Number(headers.get("Content-Length"));
    const [reader, chunks] = [response.body.getReader(), []];
    for (let size = 0, part; !(part = await unlessStalled(reader.read())).done; ) {
      chunks.push(part.value);
      size += part.value.length;
      onProgress?.(address, size, size <= total ? total : undefined);
    }
    const content = new Blob(chunks);
    if (/^\s*</.test(await content.slice(0, 100).text())) {
      throw new Problem("notLoaded", `${address} answered with a web page, as some servers do for a missing file.`);
    }
    return { content, headers, url };
  } finally {
    request.abort();
  }
}

/**
 * Returns the `content` of the cached file if it is still current, and otherwise downloads the file.
 * Call `keep` once the content has proved usable.
 */
export async function cachedOrDownloaded(address, options) {
  // Plain HTTP and some private windows have no cache.
  const cache = await self.caches?.open(CACHE).catch(() => {});
  const kept = await cache?.match(address).catch(() => {});
  if (kept && (await isCurrent(address, kept.headers.get("X-Version"), options.signal))) {
    return { content: await kept.blob(), keep() {} };
  }
  await cache?.delete(address).catch(() => {});
  const { content, headers } = await download(address, { ...options, cache: "no-store" });
  const copy = new Response(content, { headers: { "X-Version": versionOf(headers) ?? "" } });
  // If the disk is full, the file is just downloaded again next time.
  return { content, keep: () => cache?.put(address, copy).catch(() => {}) };
}

/** A cached file is current if the server names the same version, or if the server is down. */
async function isCurrent(address, version, signal) {
  let response;
  for (const method of ["HEAD", "GET"]) {
    response = await fetch(address, { method, cache: "no-store", signal: within(ASKING_MS, signal) }).catch(() => {});
    response?.body?.cancel().catch(() => {});
    if (response?.ok && versionOf(response.headers)) return versionOf(response.headers) === version;
  }
  return !response || response.status >= 500;
}

/** Returns undefined if the headers could not show that the file was replaced. */
function versionOf(headers) {
  const [tag, date] = [headers.get("ETag"), headers.get("Last-Modified")];
  if (tag || Date.parse(date) > EARLIEST_TRUE_DATE) return JSON.stringify([tag, date]);
}
