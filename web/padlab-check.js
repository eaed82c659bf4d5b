// <padlab-check>: shows the camera, advises the person, and fires `result` with the verdict.
// Given a session, it shows the session's prompts instead, and fires `done` at the end.
// The element decides nothing itself. The service, or the portable file, judges every picture.

import { closeCamera, framesOf, isCameraAllowed, openCamera, requireReadableCanvas } from "./camera.js";
import { Display } from "./display.js";
import { OnDevice } from "./on-device.js";
import { Service, Session, withDecision } from "./service.js";
import { pause, within } from "./waiting.js";
import { Problem, WORDS, wordsWith } from "./words.js";

const RUNTIME = "/node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";
// A camera needs `settleMs` to find its exposure, and longer to focus on something as close as a finger.
// Ridges are half a millimetre apart, so a browser's usual 640 × 480 pixels would not show them.
const MODALITIES = {
  face: { facing: "user", settleMs: 700, wishes: {} },
  finger: { facing: "environment", settleMs: 2500, wishes: { width: 2560, height: 1920, focusMode: "continuous" } },
};
const PAUSE_MS = 100;
const RETRY_MS = 1000;
const SLOW_MS = 1500; // After this, the person may have moved since the picture was taken.
const NOTICE_MS = 8000;
const PATIENCE_MS = 30_000;
const FILE_PATIENCE_MS = 90_000;
const TIME_LIMIT_SECONDS = 60;
const SESSION_SECONDS = 180; // The service lets a session expire after this time.
const SESSION_FRAME = { longestSide: 640, quality: 0.85 };
const SESSION_FRAME_MS = 200;
const SESSION_PATIENCE_MS = 10_000;
const HICCUP_MS = 3000; // A prompt stays in view while the connection fails for less than this.
const PASSING_PROBLEMS = ["busy", "silent", "stopped"];
// Trying the next frame cannot mend these, so they stop even a continuous check.
const LASTING_PROBLEMS = ["noAttempts", "notLoaded", "notDownloaded", "canvasBlocked"];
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
  static observedAttributes = ["service", "model", "runtime", "modality"];

  #words = WORDS;
  #display = new Display(this.attachShadow({ mode: "open" }), () => this.#words);
  #detector;
  #session;
  #endedSession = null;
  #timers = [];
  #lastLogged;
  #waitingFor = "frozen"; // This message is shown if the wait goes on too long.
  // This is aborted when the picture changes, so that a late answer is never shown over another picture.
  #showing = new AbortController();

  connectedCallback() {
    // A page may have set these before this element was defined.
    for (const name of ["words", "session"].filter((name) => Object.hasOwn(this, name))) {
      const value = this[name];
      delete this[name];
      this[name] = value;
    }
    this.#display.part("camera").onclick = () => (this.#display.video.srcObject ? this.stop() : this.start());
    this.stop();
  }

  disconnectedCallback() {
    this.stop();
    this.#dropDetector();
  }

  attributeChangedCallback(name, before, after) {
    if (name === "modality") return this.#refreshReady();
    const isInUse = name === "model" || name === (this.getAttribute("model") ? "runtime" : "service");
    if (isInUse && before !== after) this.#dropDetector();
  }

  #dropDetector() {
    this.#detector?.close();
    this.#detector = undefined;
  }

  get #modality() {
    return this.getAttribute("modality")?.toLowerCase() === "finger" ? "finger" : "face";
  }

  #refreshReady() {
    if (this.#display.says("ready", "readyForSession", "readyForFinger")) this.stop();
  }

  get words() {
    return this.#words;
  }

  set words(own) {
    this.#words = wordsWith(own);
    this.#display.reword();
  }

  get session() {
    return this.#session;
  }

  /** Takes effect at the next start. */
  set session(given) {
    this.#session = given;
    this.#refreshReady();
  }

  focus(options) {
    this.#display.part("camera").focus(options);
  }

  /** Turns the camera off, and forgets any verdict. */
  stop() {
    this.#clear(this.#session ? "readyForSession" : this.#modality === "finger" ? "readyForFinger" : "ready");
  }

  /** Runs the session if there is one, and otherwise judges the camera's frames until one is scored. */
  async start() {
    const signal = this.#clear("starting");
    const usual = MODALITIES[this.#modality];
    const facing = this.getAttribute("facing") ?? usual.facing;
    this.#fire("start");
    try {
      requireReadableCanvas();
      const isAllowed = await isCameraAllowed();
      if (signal.aborted) return;
      if (!isAllowed) this.#display.say("asking");
      this.#after(NOTICE_MS, () => this.#display.say(isAllowed ? "unusable" : "unanswered"));
      const stream = await openCamera({ facingMode: facing, ...usual.wishes });
      if (signal.aborted) return closeCamera(stream);
      const unplugged = () => new Problem("unplugged", "The camera's track has ended.");
      stream.getVideoTracks()[0].onended = () => this.#fail(unplugged(), { stop: true });
      this.#display.stream(stream, { mirrored: facing === "user", modality: this.#modality });
      this.#cancelTimers();
      this.#display.say("starting");
      this.#display.video.play().catch(() => {}); // A video that does not play is reported as frozen.
      await (this.#session ? this.#runSession(signal) : this.#watch(signal));
    } catch (problem) {
      if (!signal.aborted) this.#fail(problem, { stop: true });
    }
  }

  /** Judges a photo, or a video if the service is used. Returns the result, if there is one. */
  async checkFile(file) {
    const signal = this.#clear("checking", file.name);
    this.#fire("start");
    try {
      const answer = await this.#withDetector(signal, (detector) => {
        this.#display.say("checking");
        this.#after(NOTICE_MS, () => this.#display.say("slow"));
        return detector.check(file, { signal, patience: FILE_PATIENCE_MS, isFile: true });
      });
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

  /**
   * Shows the result of the session that has just ended, which the page has got from its back end.
   * It does nothing if the person has gone on to another check.
   */
  showResult(result, picture) {
    if (result.id !== this.#endedSession) return;
    try {
      this.#finish(withDecision(result), picture && { picture });
    } catch (problem) {
      this.#fail(problem);
    }
  }

  /** Calls `use` once the detector is ready. If the page names another one meanwhile, it starts again with that. */
  async #withDetector(signal, use) {
    const setting = (name) => this.getAttribute(name);
    const settings = () => ({ token: this.token, group: setting("group"), device: setting("device") });
    const detector = (this.#detector ??= setting("model")
      ? new OnDevice(setting("model"), setting("runtime") ?? RUNTIME)
      : new Service(setting("service") ?? "/", settings));
    try {
      await detector.prepare((progress) => {
        if (signal.aborted) return;
        this.#cancelTimers();
        progress ? this.#display.progress(progress) : this.#display.say("starting");
      });
      signal.throwIfAborted();
      return await use(detector);
    } catch (problem) {
      if (signal.aborted || detector === this.#detector) throw problem;
      return this.#withDetector(signal, use);
    }
  }

  async #watch(signal) {
    await this.#withDetector(signal, () => {});
    this.#display.say(this.#modality === "finger" ? "checkingFinger" : "checking");
    const usual = this.hasAttribute("continuous") ? Infinity : TIME_LIMIT_SECONDS;
    const seconds = Number(this.getAttribute("time-limit")) || usual;
    const isPassing = ({ message }) => {
      if (this.hasAttribute("continuous")) return !LASTING_PROBLEMS.includes(message);
      // After any other problem, the frame may have been scored, so the next one would be a free retry.
      return PASSING_PROBLEMS.includes(message) || message === "group";
    };
    await this.#eachFrame(signal, { seconds, isPassing }, async (frame) => {
      const [taken, waiting] = [performance.now(), { signal, patience: PATIENCE_MS }];
      const answer = await this.#withDetector(signal, (detector) => detector.check(frame.picture, waiting));
      if (signal.aborted) return;
      if (spendsAttempt(answer) && !this.hasAttribute("continuous")) this.#finish(answer, frame);
      else this.#showForNow(answer, frame, performance.now() - taken);
      if (spendsAttempt(answer)) this.#report(answer, frame.picture);
      await pause(PAUSE_MS);
    });
  }

  /** The session is opened only once the camera is on, so that it does not expire while the browser asks. */
  async #runSession(signal) {
    this.#after(NOTICE_MS, () => this.#display.say("slow"));
    const session = await Session.open(this.getAttribute("service") ?? "/", this.#session, PATIENCE_MS);
    if (signal.aborted) return;
    this.scrollIntoView({ block: "nearest" }); // The prompts must be followed in time, so they must be in sight.
    const isPassing = (problem) => PASSING_PROBLEMS.includes(problem.message);
    let answered = performance.now();
    await this.#eachFrame(signal, { seconds: SESSION_SECONDS, isPassing, ...SESSION_FRAME }, async ({ picture }) => {
      const paced = pause(SESSION_FRAME_MS);
      const step = await session.observe(picture, { signal, patience: SESSION_PATIENCE_MS }).catch((problem) => {
        if (!isPassing(problem) || performance.now() - answered > HICCUP_MS) throw problem;
      });
      if (step && !signal.aborted) {
        answered = performance.now();
        this.#showStep(step, session);
      }
      await paced;
    });
  }

  #showStep({ prompt, code = null, reason = null }, { id }) {
    prompt === "done" ? this.#clear("done") : this.#awaitAnswer();
    this.#display.prompt({ prompt, code, reason });
    if (prompt !== "done") return;
    this.#endedSession = id;
    this.#fire("done", { id, code, reason });
  }

  /**
   * Hands the camera's frames to `send` one at a time, so that a slow detector never gets a backlog.
   * An answer that is on its way when the time runs out still counts.
   */
  async #eachFrame(signal, { seconds, isPassing, ...format }, send) {
    this.#waitingFor = "frozen";
    this.#awaitAnswer();
    let lastProblem;
    await pause(MODALITIES[this.#modality].settleMs);
    for await (const frame of framesOf(this.#display.video, within(1000 * seconds, signal), format)) {
      this.#waitingFor = "slow";
      try {
        await send(frame);
        lastProblem = undefined;
      } catch (problem) {
        if (signal.aborted) return;
        lastProblem = problem;
        this.#fail(problem, { stop: !isPassing(problem) });
        await pause(RETRY_MS);
      }
      if (signal.aborted) return;
      this.#waitingFor = "frozen";
    }
    const why = `The check did not end within ${seconds} seconds.`;
    if (!signal.aborted) this.#fail(new Problem("timeUp", why, lastProblem?.cause), { stop: true });
  }

  #awaitAnswer() {
    this.#cancelTimers();
    this.#after(NOTICE_MS, () => this.#display.say(this.#waitingFor));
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
    this.#display.picture("photo", frame && URL.createObjectURL(frame.picture));
    this.#show(answer, frame?.width && frame);
  }

  #show(answer, size) {
    this.#display.verdict(answer, { size, withScore: this.hasAttribute("show-score") });
  }

  #report({ preview, ...answer }, picture) {
    return this.#fire("result", { ...answer, picture });
  }

  #fire(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail, bubbles: true, composed: true }));
    return detail;
  }

  #fail(error, { stop = false } = {}) {
    const [problem, cause] = error instanceof Problem ? [error.message, error.cause] : ["failed", error];
    if (`${cause}` !== this.#lastLogged) console.error(`padlab-check: ${problem}.`, cause);
    this.#lastLogged = `${cause}`;
    this.#cancelTimers();
    stop ? this.#clear(problem) : this.#display.say(problem);
    this.#fire("problem", { problem, cause });
  }

  /** Stops the camera and empties the stage. Returns the abort signal for whatever is shown next. */
  #clear(message, note) {
    this.#showing.abort();
    this.#showing = new AbortController();
    this.#endedSession = null;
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
