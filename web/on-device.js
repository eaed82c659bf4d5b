// Running a portable file on this device, in a worker, so that the page stays responsive.

import { pixelsOf } from "./camera.js";
import { Problem } from "./words.js";

export class OnDevice {
  #worker;
  #prepared;
  #waiting = new Map();
  #requests = 0;

  constructor(model, runtime) {
    this.model = new URL(model, document.baseURI).href;
    this.runtime = new URL(runtime, document.baseURI).href;
  }

  /** Downloads the file once. `onProgress` is called with the share that has been downloaded. */
  prepare(onProgress) {
    this.onProgress = onProgress;
    this.#prepared ??= this.#load().catch((error) => {
      this.close();
      throw new Problem("notLoaded", { cause: error });
    });
    return this.#prepared;
  }

  async #load() {
    this.#worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
    this.#worker.onerror = () => this.#failAll("The worker could not start.");
    this.#worker.onmessage = ({ data: { id, progress, answer, error } }) => {
      if (progress !== undefined) return this.onProgress(progress);
      const { resolve, reject } = this.#waiting.get(id);
      this.#waiting.delete(id);
      error === undefined ? resolve(answer) : reject(new Error(error));
    };
    await this.#ask({ model: this.model, runtime: this.runtime });
  }

  /** Judges a picture. The answer has the same fields as the HTTP service's. */
  async check(capture, { preview }) {
    const pixels = await pixelsOf(capture);
    const { width, height } = pixels;
    const answer = await this.#ask({ pixels }, [pixels.data.buffer]);
    return preview ? { ...answer, preview: { width, height, url: URL.createObjectURL(capture) } } : answer;
  }

  #ask(request, moved = []) {
    const id = this.#requests++;
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, { resolve, reject });
      this.#worker.postMessage({ id, ...request }, moved);
    });
  }

  #failAll(reason) {
    for (const { reject } of this.#waiting.values()) reject(new Error(reason));
    this.#waiting.clear();
  }

  close() {
    this.#worker?.terminate();
    this.#worker = this.#prepared = undefined;
    this.#failAll("The detector was closed.");
  }
}
