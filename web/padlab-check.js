// <padlab-check>: shows the camera, advises the person, and fires `result` with the verdict.
// The element decides nothing itself. The service, or the portable file, judges every picture.

import { closeCamera, framesOf, openCamera } from "./camera.js";
import { Display } from "./display.js";
import { OnDevice } from "./on-device.js";
import { Service } from "./service.js";
import { pause, within } from "./waiting.js";
import { Problem, WORDS } from "./words.js";

const RUNTIME = "/node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";
const SETTLE_MS = 700; // A camera needs a moment to find its exposure.
const PAUSE_MS = 100;
const RETRY_MS = 1000;
const SLOW_MS = 1500; // After this, the person may have moved since the picture was taken.
const NOTICE_MS = 8000;
const PATIENCE_MS = 30_000;
const FILE_PATIENCE_MS = 90_000;
const TIME_LIMIT_SECONDS = 60;
const NOTHING_TO_SCORE = ["no_face", "no_finger", "too_small", "blank"];

/**
 * Says whether the classifier judged the picture. To try again after that would let an attacker move
 * a print about until one frame passes, so an answer that leaves out `scored` counts as scored
 * unless its code shows that there was nothing to score.
 */
function spendsAttempt({ decision, code, scored }) {
  return decision !== "no_decision" || (scored ?? !NOTHING_TO_SCORE.includes(code));
}

export class PadlabCheck extends HTMLElement {
  static observedAttributes = ["service", "model", "runtime"];

  #words = WORDS;
  #display = new Display(this.attachShadow({ mode: "open" }), () => this.#words);
  #detector;
  #timers = [];
  #waitingFor = "frozen"; // This message is shown if the wait goes on too long.
  // This is aborted when the picture changes, so that a late answer is never shown over another picture.
  #showing = new AbortController();

  connectedCallback() {
    // A page may have set the words before this element was defined.
    if (Object.hasOwn(this, "words")) {
      const { words } = this;
      delete this.words;
      this.words = words;
    }
    this.#display.part("camera").onclick = () => (this.#display.video.srcObject ? this.stop() : this.start());
    this.stop();
  }

  disconnectedCallback() {
    this.stop();
    this.attributeChangedCallback();
  }

  attributeChangedCallback() {
    this.#detector?.close();
    this.#detector = undefined;
  }

  get words() {
    return this.#words;
  }

  set words(own) {
    this.#words = { ...WORDS, ...own };
    this.stop();
  }

  focus(options) {
    this.#display.part("camera").focus(options);
  }

  /** Turns the camera off, and forgets any verdict. */
  stop() {
    this.#clear("ready");
  }

  /** Judges the camera's frames until one is scored, or with `continuous` until stopped. */
  async start() {
    const signal = this.#clear("asking");
    const facing = this.getAttribute("facing") ?? "user";
    this.#after(NOTICE_MS, () => this.#display.say("unanswered"));
    try {
      const stream = await openCamera(facing);
      if (signal.aborted) return closeCamera(stream);
      stream.getVideoTracks()[0].onended = () => this.#fail(new Problem("unplugged"), { stop: true });
      this.#display.stream(stream, { mirrored: facing === "user" });
      this.#cancelTimers();
      await this.#prepare(signal);
      this.#after(NOTICE_MS, () => this.#display.say(this.#waitingFor));
      await this.#display.video.play();
      await pause(SETTLE_MS);
    } catch (problem) {
      if (!signal.aborted) this.#fail(problem, { stop: true });
    }
    await this.#watch(signal);
  }

  /** Judges a photo, or a video if the service is used. Returns the result, if there is one. */
  async checkFile(file) {
    const signal = this.#clear("checking", file.name);
    try {
      const detector = await this.#prepare(signal);
      this.#after(NOTICE_MS, () => this.#display.say("slow"));
      const answer = await detector.check(file, { signal, patience: FILE_PATIENCE_MS, preview: true });
      if (signal.aborted) return;
      this.#cancelTimers();
      this.#display.stream(null, { note: answer.preview ? "" : this.#words.noPicture });
      this.#display.picture("photo", answer.preview?.url);
      this.#show(answer, answer.preview);
      return this.#report(answer, file);
    } catch (problem) {
      if (!signal.aborted) this.#fail(problem);
    }
  }

  async #prepare(signal) {
    const setting = (name) => this.getAttribute(name);
    const settings = () => ({ token: this.token, group: setting("group"), device: setting("device") });
    const detector = (this.#detector ??= setting("model")
      ? new OnDevice(setting("model"), setting("runtime") ?? RUNTIME)
      : new Service(setting("service") ?? "/", settings));
    await detector.prepare((share) => signal.aborted || this.#display.progress(share));
    if (signal.aborted) throw signal.reason;
    this.#display.say("checking");
    return detector;
  }

  async #watch(signal) {
    const continuous = this.hasAttribute("continuous");
    const seconds = Number(this.getAttribute("time-limit")) || (continuous ? Infinity : TIME_LIMIT_SECONDS);
    await this.#eachFrame(signal, seconds, async (frame) => {
      const taken = performance.now();
      const answer = await this.#detector.check(frame.picture, { signal, patience: PATIENCE_MS });
      if (signal.aborted) return;
      if (spendsAttempt(answer) && !this.hasAttribute("continuous")) return this.#finish(answer, frame);
      this.#showForNow(answer, frame, performance.now() - taken);
      if (spendsAttempt(answer)) this.#report(answer, frame.picture);
      await pause(PAUSE_MS);
    });
  }

  /**
   * Hands the camera's frames to `send` one at a time, so that a slow detector never gets a backlog.
   * An answer that is on its way when the time runs out still counts.
   */
  async #eachFrame(signal, seconds, send) {
    this.#waitingFor = "frozen";
    for await (const frame of framesOf(this.#display.video, within(1000 * seconds, signal))) {
      this.#waitingFor = "slow";
      try {
        await send(frame);
      } catch (problem) {
        if (signal.aborted) return;
        this.#fail(problem, { stop: problem.message === "noAttempts" });
        await pause(RETRY_MS);
      }
      if (signal.aborted) return;
      this.#waitingFor = "frozen";
    }
    if (!signal.aborted) this.#fail(new Problem("timeUp"), { stop: true });
  }

  /** Shows a verdict for as long as the next one should take, however slow the detector is. */
  #showForNow(answer, frame, took) {
    this.#cancelTimers();
    this.#show(answer, took < SLOW_MS && frame);
    if (took >= SLOW_MS) this.#display.picture("judged", URL.createObjectURL(frame.picture));
    const overdue = 1.5 * took + 1000;
    this.#after(overdue, () => this.#display.fade());
    this.#after(overdue + 2000, () => this.#display.say(this.#waitingFor));
  }

  #finish(answer, frame) {
    this.#clear("checking");
    this.#display.picture("photo", URL.createObjectURL(frame.picture));
    this.#show(answer, frame);
    this.#report(answer, frame.picture);
  }

  #show(answer, size) {
    this.#display.verdict(answer, { size, withScore: this.hasAttribute("show-score") });
  }

  #report({ preview, ...answer }, picture) {
    const detail = { ...answer, picture };
    this.dispatchEvent(new CustomEvent("result", { detail, bubbles: true, composed: true }));
    return detail;
  }

  #fail(error, { stop = false } = {}) {
    const problem = error instanceof Problem ? error.message : "failed";
    this.#cancelTimers();
    stop ? this.#clear(problem) : this.#display.say(problem);
    const detail = { problem, cause: error.cause ?? error };
    this.dispatchEvent(new CustomEvent("problem", { detail, bubbles: true, composed: true }));
  }

  /** Stops the camera and empties the stage. Returns the abort signal for whatever is shown next. */
  #clear(message, note) {
    this.#showing.abort();
    this.#showing = new AbortController();
    this.#cancelTimers();
    closeCamera(this.#display.video.srcObject);
    this.#display.stream(null, { note });
    this.#display.say(message);
    return this.#showing.signal;
  }

  #after(ms, action) {
    this.#timers.push(setTimeout(action, ms));
  }

  #cancelTimers() {
    this.#timers.splice(0).forEach(clearTimeout);
  }
}

if (!customElements.get("padlab-check")) customElements.define("padlab-check", PadlabCheck);
