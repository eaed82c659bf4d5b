import { announce, element, showVerdict } from "./display.js";
import { Problem, ask, service } from "./service.js";
import { CAMERA_FAULTS, INVITATION, MESSAGES, NO_PICTURE, chooseGroup, tooLarge } from "./words.js";

const PAUSE_MS = 100;
const RETRY_MS = 1000;
const VERDICT_MS = 4000; // from when its frame was taken
const PATIENCE_MS = 8000;
const UPLOAD_PATIENCE_MS = 90_000;

const video = element("video");
const photo = element("photo");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Aborted when the picture changes, so that a late answer is never shown over another picture.
let showing = new AbortController();
let expiry;

/** Shows `next()` after a time, unless something newer has been shown by then. */
function expireIn(ms, next) {
  clearTimeout(expiry);
  expiry = setTimeout(() => announce(next()), ms);
}

function report(problem) {
  clearTimeout(expiry);
  const words = problem.words ?? MESSAGES.failed;
  if (words === MESSAGES.token) askForToken();
  announce(words);
}

function check(body, signal, patience, options = {}) {
  const group = element("group").value;
  if (service.detector.groups.length && !group) throw new Problem(chooseGroup(service.detector));
  const query = new URLSearchParams(group ? { ...options, group } : options);
  return ask(`v1/check${query.size ? "?" : ""}${query}`, { body, signal, patience });
}

/** Stops the camera and clears the stage. Returns the signal of what is shown next. */
function clearStage(words, invitation = INVITATION) {
  showing.abort();
  showing = new AbortController();
  clearTimeout(expiry);
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = null;
  photo.removeAttribute("src");
  video.hidden = photo.hidden = true;
  element("invitation").textContent = invitation;
  element("camera").textContent = "Start camera";
  announce(words);
  return showing.signal;
}

async function startCamera() {
  if (!navigator.mediaDevices) return clearStage(MESSAGES.insecure);
  const signal = clearStage(MESSAGES.asking, "");
  const facingMode = service.detector.modality === "face" ? "user" : "environment";
  expireIn(PATIENCE_MS, () => MESSAGES.unanswered);
  try {
    const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode } });
    if (signal.aborted) return stream.getTracks().forEach((track) => track.stop());
    stream.getVideoTracks()[0].onended = () => clearStage(MESSAGES.unplugged);
    video.srcObject = stream;
    video.hidden = false;
    video.classList.toggle("mirrored", facingMode === "user");
    element("camera").textContent = "Stop camera";
    announce(MESSAGES.checking);
    expireIn(PATIENCE_MS, () => MESSAGES.frozen);
    await video.play();
  } catch (error) {
    return signal.aborted || clearStage(CAMERA_FAULTS[error.name] ?? MESSAGES.unusable);
  }
  await watch(signal);
}

/** One frame at a time, so that a slow service is never sent a backlog. */
async function watch(signal) {
  let waitingFor = MESSAGES.frozen;
  const stalled = () => waitingFor;
  expireIn(VERDICT_MS, stalled);
  while (!signal.aborted) {
    // A frozen camera's last frame must not be judged again and again.
    waitingFor = MESSAGES.frozen;
    await nextFrame(signal);
    waitingFor = MESSAGES.silent;
    try {
      const expires = performance.now() + VERDICT_MS;
      const frame = new OffscreenCanvas(video.videoWidth, video.videoHeight);
      frame.getContext("2d").drawImage(video, 0, 0);
      const capture = await frame.convertToBlob({ type: "image/jpeg", quality: 0.95 });
      const verdict = await check(capture, signal, PATIENCE_MS);
      if (signal.aborted) return;
      if (performance.now() > expires) throw new Problem(MESSAGES.silent);
      showVerdict(verdict, frame, video.classList.contains("mirrored"));
      expireIn(expires - performance.now(), stalled);
      await pause(PAUSE_MS);
    } catch (problem) {
      if (signal.aborted) return;
      report(problem);
      await pause(RETRY_MS);
    }
  }
}

function nextFrame(signal) {
  return new Promise((resolve) => video.requestVideoFrameCallback(() => signal.aborted || resolve()));
}

async function upload(file) {
  if (!file || element("controls").disabled) return;
  if (file.size > service.detector.max_bytes) return clearStage(tooLarge(service.detector));
  const signal = clearStage(MESSAGES.checking, file.name);
  expireIn(PATIENCE_MS, () => MESSAGES.slow);
  try {
    // Otherwise a folder, or a file that has gone, would look like a lost connection.
    const content = await file.arrayBuffer().catch(() => Promise.reject(new Problem(MESSAGES.unreadable)));
    // The service draws the picture: a browser cannot show some formats, and turns others wrongly.
    const verdict = await check(content, signal, UPLOAD_PATIENCE_MS, { preview: true });
    if (signal.aborted) return;
    clearTimeout(expiry);
    if (verdict.preview) photo.src = verdict.preview.url;
    photo.hidden = !verdict.preview;
    element("invitation").textContent = verdict.preview ? "" : NO_PICTURE;
    showVerdict(verdict, verdict.preview);
  } catch (problem) {
    if (!signal.aborted) report(problem);
  }
}

function askForToken(error = service.token ? "That token is wrong. Paste it again." : "") {
  clearStage(MESSAGES.token, "");
  element("controls").disabled = true;
  element("sign-in").hidden = false;
  element("token-error").textContent = error;
  element("token").ariaInvalid = Boolean(error);
  element("token").focus();
  element("token").select();
}

async function connect() {
  try {
    service.detector = await ask("v1/detector", { patience: PATIENCE_MS });
  } catch (problem) {
    report(problem);
    if (element("sign-in").hidden) setTimeout(connect, RETRY_MS);
    return;
  }
  const { modality, model, caution, synthetic, groups, group_column } = service.detector;
  element("subject").textContent = modality;
  element("detector").textContent = `Detector: ${model}.`;
  element("caution").textContent = caution;
  element("synthetic").hidden = !synthetic;
  element("grouping").hidden = !groups.length;
  element("group-column").textContent = group_column;
  element("group").replaceChildren(...["", ...groups].map((name) => new Option(name, name)));
  element("controls").disabled = false;
  if (!element("sign-in").hidden) element("camera").focus();
  element("sign-in").hidden = true;
  clearStage(MESSAGES.ready);
}

element("camera").onclick = () => (video.srcObject ? clearStage(MESSAGES.ready) : startCamera());
element("choose").onclick = () => element("upload").click();
element("upload").onchange = ({ target }) => {
  upload(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
};
element("sign-in").onsubmit = (event) => {
  event.preventDefault();
  const token = element("token").value.trim();
  if (!token) return askForToken("Enter the token.");
  if (/[^!-~]/.test(token)) return askForToken("A token has no spaces or accents. Paste it again.");
  element("token-error").textContent = ""; // so that a second wrong token is announced too
  service.token = token;
  connect();
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  upload(event.dataTransfer.files[0]);
};
connect();
