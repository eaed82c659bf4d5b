// What the element shows: the picture, the guide, the arrow, the boxes and the verdict.

import { filled } from "./words.js";

const LABEL_PIXELS = 14;
const MARKUP = `
  <link rel="stylesheet" crossorigin>
  <div id="layout">
    <div id="stage" part="stage">
      <p id="note"></p>
      <video id="video" muted playsinline hidden></video>
      <img id="photo" hidden>
      <svg id="guide" viewBox="-50 -50 100 100" aria-hidden="true" hidden>
        <ellipse id="face" cy="-2" rx="24" ry="32"/>
        <path id="finger" d="M-15 48V-14a14 16 0 0 1 14-16h2a14 16 0 0 1 14 16V48M-15 20h30"/>
        <path id="arrow" part="arrow" d="M27-6h9v-7l12 11-12 11v-7h-9z"/>
      </svg>
      <svg id="boxes" aria-hidden="true"></svg>
      <img id="judged" hidden>
    </div>
    <section id="verdict" part="verdict">
      <div id="status" role="status"><strong id="decision"></strong> <span id="advice"></span></div>
      <p id="spoken" aria-live="assertive"></p>
      <progress id="progress" aria-labelledby="decision" hidden></progress>
      <div id="scale" hidden>
        <p id="detail"></p>
        <div id="bar" role="meter" aria-labelledby="detail" aria-valuemin="0" aria-valuemax="1">
          <div id="score"></div><div id="threshold"></div>
        </div>
        <p id="ends" aria-hidden="true"><span id="lowest"></span><span id="highest"></span></p>
      </div>
    </section>
    <div id="buttons"><button id="camera" part="button" type="button"></button><slot></slot></div>
  </div>`;

export class Display {
  #message;
  #showAgain;

  /** `words` is a function, so that the words can be replaced at any time. */
  constructor(root, words) {
    root.innerHTML = MARKUP;
    root.querySelector("link").href = new URL("./padlab-check.css", import.meta.url);
    this.part = (id) => root.getElementById(id);
    this.words = words;
    this.video = this.part("video");
    this.video.muted = true;
    this.video.onresize = () => this.#fitToVideo();
  }

  /** Keeps the guide and the arrow on the picture, whichever way the camera is held. */
  #fitToVideo() {
    const { videoWidth, videoHeight } = this.video;
    if (!videoWidth) return;
    const [width, height] = [videoWidth, videoHeight].map((side) => (100 * side) / Math.min(videoWidth, videoHeight));
    this.part("guide").setAttribute("viewBox", [-width / 2, -height / 2, width, height].join(" "));
    this.part("stage").style.setProperty("--shape", Math.min(width / height, 4 / 3));
  }

  /** Shows the labels and whatever is being said again, after the words have been replaced. */
  reword() {
    this.label();
    this.#showAgain?.();
  }

  label() {
    const words = this.words();
    this.part("camera").textContent = this.video.srcObject ? words.stop : words.start;
    this.video.setAttribute("aria-label", words.camera);
    this.part("photo").alt = this.part("judged").alt = words.checked;
    for (const end of ["lowest", "highest"]) this.part(end).textContent = words[end];
  }

  /** Shows the camera's stream, or an empty stage if `stream` is null. */
  stream(stream, { mirrored = false, note = "", modality } = {}) {
    this.video.srcObject = stream;
    this.video.hidden = !stream;
    this.video.classList.toggle("mirrored", mirrored);
    this.part("guide").toggleAttribute("hidden", !stream);
    for (const id of ["face", "finger"]) this.part(id).toggleAttribute("hidden", id !== modality);
    this.part("note").textContent = note;
    this.picture("photo");
    this.label();
  }

  picture(id, address) {
    const image = this.part(id);
    URL.revokeObjectURL(image.src);
    address ? (image.src = address) : image.removeAttribute("src");
    image.hidden = !address;
  }

  /** Shows a message, and clears the previous one along with any verdict and its boxes. */
  say(key, values) {
    const [headline, advice] = this.words()[key];
    this.#announce(headline, filled(advice, values), key);
    this.#message = key;
    this.#showAgain = () => this.say(key, values);
  }

  says(...keys) {
    return keys.includes(this.#message);
  }

  /** Shows a session's step. The advice for its code takes the place of the prompt's own. */
  prompt(step) {
    const [words, { prompt, code }] = [this.words(), step];
    if (prompt === "done" && code) return this.verdict({ ...step, decision: "no_decision" });
    const isTurn = prompt === "left" || prompt === "right";
    const [headline, advice] = words[isTurn ? "turn" : prompt];
    const state = code && !isTurn ? "no_decision" : prompt;
    this.#announce(headline, code ? adviceFor(step, words) : advice, state, isTurn ? words[prompt] : "");
    this.#showAgain = () => this.prompt(step);
  }

  /** Shows how far a download has come. Without a `share`, it shows the megabytes and a bar with no end. */
  progress({ bytes, share }) {
    const bar = this.part("progress");
    // The numbers move in large steps, since a screen reader speaks every change.
    if (share === undefined) this.say("loadingUnknownSize", { megabytes: roughly(bytes / 1e6) });
    else this.say("loading", { percent: 10 * Math.floor(10 * share) });
    share === undefined ? bar.removeAttribute("value") : (bar.value = share);
    bar.hidden = false;
    this.#showAgain = () => this.progress({ bytes, share });
  }

  /** Dims the verdict, for when the next one is overdue. */
  fade() {
    this.#showAgain = undefined;
    this.part("layout").dataset.state = "";
    this.part("verdict").setAttribute("part", "verdict");
    this.part("boxes").replaceChildren();
  }

  /** Shows a verdict. With `size`, the size of the picture on the stage, it also draws the boxes. */
  verdict(answer, { size, withScore } = {}) {
    const words = this.words();
    this.#announce(words[answer.decision], adviceOn(answer, words), answer.decision);
    this.#showAgain = () => this.verdict(answer, { size, withScore });
    if (size) this.#drawRegions(answer, size);
    if (!withScore || !hasNumbers(answer)) return;
    const [score, threshold] = distinctly(answer.score, answer.threshold);
    this.part("detail").textContent = filled(words.score, { score, threshold });
    this.part("bar").setAttribute("aria-valuenow", answer.score);
    this.part("score").style.width = `${100 * answer.score}%`;
    this.part("threshold").style.left = `${100 * answer.threshold}%`;
    this.part("scale").hidden = false;
  }

  /** If there is a `spoken` text, a screen reader says it at once, instead of the headline and the advice. */
  #announce(headline, advice, state, spoken = "") {
    this.#message = undefined;
    for (const [id, text] of [["decision", headline], ["advice", advice], ["spoken", spoken]]) {
      if (this.part(id).textContent !== text) this.part(id).textContent = text;
    }
    for (const id of ["decision", "advice"]) this.part(id).setAttribute("aria-hidden", Boolean(spoken));
    this.fade();
    this.part("layout").dataset.state = state;
    this.part("verdict").setAttribute("part", `verdict ${state}`);
    this.part("scale").hidden = this.part("progress").hidden = true;
    this.picture("judged");
  }

  #drawRegions(answer, { width, height }) {
    const [drawing, words] = [this.part("boxes"), this.words()];
    const mirrored = this.video.classList.contains("mirrored");
    drawing.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const { width: across, height: down } = drawing.getBoundingClientRect();
    const size = LABEL_PIXELS * Math.max(width / (across || width), height / (down || height));
    for (const region of regionsOf(answer)) {
      const [{ box, counted }, decision] = [region, decisionOn(region, answer)];
      const x = mirrored ? width - box.x - box.width : box.x;
      const group = add(drawing, "g", { "data-decision": decision, class: counted ? "" : "uncounted" });
      add(group, "rect", { x, y: box.y, width: box.width, height: box.height });
      if (decision === "no_decision") continue;
      // Each box gets a label, since some people cannot tell the colours apart.
      const label = add(group, "text", { y: Math.max(box.y - size / 2, size), "font-size": size });
      label.textContent = counted ? words[decision] : filled(words.notCounted, { verdict: words[decision] });
      label.setAttribute("x", Math.max(0, Math.min(x, width - label.getComputedTextLength())));
    }
  }
}

/** A back end may hide the score and the threshold from its visitors. */
const hasNumbers = ({ score, threshold }) => typeof score === "number" && typeof threshold === "number";

/** A back end may also leave out the regions, or any part of them. */
function regionsOf({ regions }) {
  const hasBox = (region) => ["x", "y", "width", "height"].every((side) => Number.isFinite(region?.box?.[side]));
  return [regions].flat().filter(hasBox).map((region) => ({ ...region, counted: region.counted ?? true }));
}

function roughly(megabytes) {
  const step = megabytes < 10 ? 1 : 10;
  return megabytes < 1 ? megabytes.toFixed(1) : step * Math.floor(megabytes / step);
}

function decisionOn({ score, counted }, { decision, threshold }) {
  if (hasNumbers({ score, threshold })) return score >= threshold ? "bona_fide" : "attack";
  return counted ? decision : "no_decision";
}

function adviceFor({ code, reason }, words) {
  return typeof words[code] === "string" ? words[code] : (reason ?? words.no_score);
}

function adviceOn(answer, words) {
  const [decision, regions] = [answer.decision, regionsOf(answer)];
  if (decision === "no_decision") return adviceFor(answer, words);
  if (decision === "attack") {
    return regions.filter(({ counted }) => counted).length > 1 ? words.oneLooksCopied : words.looksCopied;
  }
  return regions.some((region) => decisionOn(region, answer) === "attack") ? words.smallerLooksCopied : "";
}

/** Formats both numbers with enough digits that a score just under the threshold does not look equal to it. */
function distinctly(score, threshold) {
  let digits = 3;
  while (digits < 8 && score < threshold && score.toFixed(digits) === threshold.toFixed(digits)) digits++;
  return [score.toFixed(digits), threshold.toFixed(digits)];
}

function add(parent, tag, attributes) {
  const child = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  return parent.appendChild(child);
}
