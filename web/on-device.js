// Running a portable file on this device, in a worker, so that the page stays responsive.

import { pixelsOf } from "./camera.js";
import { cachedOrDownloaded, download } from "./download.js";
import { Problem } from "./words.js";

const WORKER = new URL("./worker.js", import.meta.url);
const WORKER_PATIENCE_MS = 300_000; // A slow device may need minutes to load a large detector.
const NO_WORKER =
  `${WORKER} could not be started as a worker. Check that it is there, and that any Content-Security-Policy ` +
  "has worker-src 'self', or worker-src blob: if the component comes from another site.";

export class OnDevice {
  #worker;
  #prepared;
  #closing = new AbortController();
  #waiting = new Map();
  #requests = 0;

  constructor(model, runtime) {
    this.model = new URL(model, document.baseURI).href;
    this.runtime = new URL(runtime, document.baseURI).href;
  }

  /**
   * Loads the file once. `onProgress` is called with the `bytes` that have been downloaded and,
   * if it is known, their `share` of the whole. It is called with nothing when the download has ended.
   */
  prepare(onProgress) {
    this.onProgress = onProgress;
    this.#prepared ??= this.#load().catch((error) => {
      this.close();
      throw error instanceof Problem ? error : new Problem("notLoaded", `${this.model} did not load.`, error);
    });
    return this.#prepared;
  }

  async #load() {
    const [files, { signal }] = [new Map(), this.#closing];
    const onProgress = (address, bytes, total) => {
      files.set(address, { bytes, total });
      const sum = (field) => [...files.values()].reduce((sum, file) => sum + file[field], 0);
      if (!signal.aborted) this.onProgress({ bytes: sum("bytes"), share: sum("bytes") / sum("total") || undefined });
    };
    const [model, runtime, script] = await Promise.all([
      cachedOrDownloaded(this.model, { signal, onProgress }),
      runtimeAt(this.runtime, { signal, onProgress }),
      // A worker's script must come from the page's own site, or from a Blob.
      WORKER.origin === location.origin ? WORKER : download(WORKER, { signal }).then(({ content }) => scriptOf(content)),
    ]);
    signal.throwIfAborted();
    this.onProgress();
    this.#startWorker(script);
    await this.#ask({ model: model.content, runtime });
    await model.keep();
  }

  #startWorker(script) {
    this.#worker = new Worker(script, { type: "module" });
    this.#worker.onerror = ({ message }) => this.#failAll(message ?? NO_WORKER);
    this.#worker.onmessage = ({ data: { id, answer, error } }) => {
      const request = this.#waiting.get(id);
      this.#waiting.delete(id);
      error === undefined ? request?.resolve(answer) : request?.reject(new Error(error));
    };
  }

  /** Judges a picture. The answer has the same fields as the HTTP service's. */
  async check(capture, { isFile }) {
    const pixels = await pixelsOf(capture);
    const { width, height } = pixels;
    const answer = await this.#ask({ pixels }, [pixels.data.buffer]);
    return isFile ? { ...answer, preview: { width, height, url: URL.createObjectURL(capture) } } : answer;
  }

  #ask(request, moved = []) {
    const id = this.#requests++;
    const timer = setTimeout(() => this.close("The worker stopped answering."), WORKER_PATIENCE_MS);
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, { resolve, reject });
      this.#worker.postMessage({ id, ...request }, moved);
    }).finally(() => clearTimeout(timer));
  }

  #failAll(reason) {
    for (const { reject } of this.#waiting.values()) reject(new Error(reason));
    this.#waiting.clear();
  }

  close(reason = "The detector was closed.") {
    this.#closing.abort();
    this.#closing = new AbortController();
    this.#worker?.terminate();
    this.#worker = this.#prepared = undefined;
    this.#failAll(reason);
  }
}

/**
 * Downloads onnxruntime-web: its `script`, the `wasm` file that the script names, and the `loader` of that file.
 * A "bundle" build has its loader inside. A build that is not minified names several, and fetches its own.
 */
async function runtimeAt(address, { signal, onProgress }) {
  const script = await download(address, { signal });
  const source = await script.content.text();
  const [name, ...others] = new Set(source.match(/ort-wasm-simd[\w.-]*(?=\.mjs)/g));
  if (!name || others.length) return { script: importable(script) };
  const beside = (suffix) => new URL(name + suffix, script.url).href;
  const [wasm, loader] = await Promise.all([
    download(beside(".wasm"), { signal, onProgress }),
    source.includes(`${name}.wasm`) ? undefined : download(beside(".mjs"), { signal }).then(importable),
  ]);
  return { script: importable(script), wasm: wasm.content, loader };
}

/**
 * A browser imports a module only if it is served as JavaScript, and nginx has no type for .mjs.
 * A module that has its type keeps its own address, since a site's policy may forbid scripts from a Blob.
 */
function importable({ content, headers, url }) {
  return /javascript/i.test(headers.get("Content-Type")) ? url : scriptOf(content);
}

function scriptOf(source) {
  return URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
}
