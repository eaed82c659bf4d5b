// Opening the camera, and taking pictures from it.

import { pause } from "./waiting.js";
import { Problem } from "./words.js";

const BY_ERROR = {
  NotAllowedError: "refused",
  SecurityError: "refused",
  NotFoundError: "absent",
  OverconstrainedError: "absent",
};
const PROBE_COLOUR = [40, 120, 200];
const HARMLESS_NOISE = 16; // Milder privacy modes only change a few pixels by a few levels.
const POLL_MS = 30;
// Safari on iOS draws nothing on a larger canvas.
const MOST_PIXELS = 4096 * 4096;

/** `wishes` are video constraints. A camera that cannot meet them comes as close as it can. */
export async function openCamera(wishes) {
  if (!navigator.mediaDevices) throw new Problem("insecure", "Browsers give the camera only to HTTPS and localhost.");
  try {
    return await navigator.mediaDevices.getUserMedia({ video: wishes });
  } catch (error) {
    if ((document.permissionsPolicy ?? document.featurePolicy)?.allowsFeature("camera") === false) {
      throw new Problem("insecure", `A Permissions-Policy, or an iframe without allow="camera", forbids the camera.`);
    }
    throw new Problem(BY_ERROR[error.name] ?? "unusable", `getUserMedia failed with ${error.name}.`, error);
  }
}

/** Says whether the browser will open the camera without asking. It is false where the browser cannot tell. */
export async function isCameraAllowed() {
  const permission = await navigator.permissions?.query({ name: "camera" }).catch(() => {});
  return permission?.state === "granted";
}

/**
 * Some browsers hide what is drawn on a canvas, and hand back white or noise, which must never be judged.
 * Firefox asks the person about it only if this is called during a click.
 */
export function requireReadableCanvas() {
  const context = canvasOf(8, 8);
  context.fillStyle = `rgb(${PROBE_COLOUR})`;
  context.fillRect(0, 0, 8, 8);
  const expected = [...PROBE_COLOUR, 255];
  const { data } = context.getImageData(0, 0, 8, 8);
  if (data.some((level, index) => Math.abs(level - expected[index % 4]) > HARMLESS_NOISE)) {
    throw new Problem("canvasBlocked", "The browser hides canvas data, as with Firefox's privacy.resistFingerprinting.");
  }
}

export function closeCamera(stream) {
  stream?.getTracks().forEach((track) => track.stop());
}

/**
 * Yields the camera's latest frame each time that it is asked, until `signal` aborts. No frame comes twice.
 * A frame is a JPEG of the whole picture, in the camera's own shape, and is never mirrored.
 */
export async function* framesOf(video, signal, { longestSide = Infinity, quality = 0.95 } = {}) {
  const aborted = () => new Promise((resolve) => (signal.onabort = resolve));
  for (let arrived = newFrame(video, signal); !signal.aborted; ) {
    await Promise.race([arrived, aborted()]);
    if (signal.aborted) return;
    // The wait for the next frame starts now, so that a slow camera and a slow answer do not add up.
    arrived = newFrame(video, signal);
    const scale = Math.min(1, longestSide / Math.max(video.videoWidth, video.videoHeight));
    const [width, height] = [video.videoWidth, video.videoHeight].map((side) => Math.round(side * scale));
    const { canvas } = drawn(video, width, height);
    const picture = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", quality));
    if (picture && !signal.aborted) yield { picture, width, height };
  }
}

async function newFrame(video, signal) {
  if (video.requestVideoFrameCallback) return new Promise((resolve) => video.requestVideoFrameCallback(resolve));
  // Firefox has that callback only from version 132.
  for (const last = video.currentTime; video.currentTime === last && !signal.aborted; ) await pause(POLL_MS);
}

export async function pixelsOf(picture) {
  requireReadableCanvas();
  const bitmap = await createImageBitmap(picture).catch((error) => {
    throw new Problem("badFile", "The browser cannot decode this file as a picture.", error);
  });
  const scale = Math.min(1, Math.sqrt(MOST_PIXELS / (bitmap.width * bitmap.height)));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.floor(side * scale));
  const pixels = drawn(bitmap, width, height).getImageData(0, 0, width, height);
  bitmap.close();
  return pixels;
}

function canvasOf(width, height) {
  return Object.assign(document.createElement("canvas"), { width, height }).getContext("2d");
}

function drawn(source, width, height) {
  const context = canvasOf(width, height);
  context.imageSmoothingQuality = "high";
  context.drawImage(source, 0, 0, width, height);
  return context;
}
