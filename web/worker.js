// The worker that runs a portable file. All the rules of the verdict are in that file.
// It imports none of the component's other files, since it may be started from a Blob.

const METADATA_FIELD = 14;

let ort, session, metadata;
let queue = Promise.resolve();

// A session runs one picture at a time.
self.onmessage = ({ data: { id, ...request } }) => {
  queue = queue
    .then(() => (request.pixels ? check(request.pixels) : load(request)))
    .then(
      (answer) => self.postMessage({ id, answer }),
      (error) => self.postMessage({ id, error: error?.message ?? String(error) }),
    );
};

async function load({ model, runtime: { script, loader, wasm } }) {
  const content = new Uint8Array(await model.arrayBuffer());
  metadata = metadataOf(content);
  if (!metadata.decisions) throw new Error("It is not a whole portable file, as `padlab export --portable` writes.");
  ort = await import(script).catch((error) => {
    const remedy = "Serve .mjs files as text/javascript, and allow them in any Content-Security-Policy.";
    throw new Error(`onnxruntime-web could not be imported. ${remedy} ${error.message}`);
  });
  ort.env.logLevel = "error";
  if (loader) ort.env.wasm.wasmPaths = { mjs: loader };
  if (wasm) ort.env.wasm.wasmBinary = await wasm.arrayBuffer();
  session = await ort.InferenceSession.create(content);
}

/** Reads a model's metadata from the file's bytes, since onnxruntime-web does not expose it. */
function metadataOf(model) {
  const text = new TextDecoder();
  const entries = [...fieldsOf(model)].filter(([number]) => number === METADATA_FIELD);
  return Object.fromEntries(entries.map(([, entry]) => [...fieldsOf(entry)].map(([, part]) => text.decode(part))));
}

/** Yields the number and bytes of each length-delimited field of a Protocol Buffers message. */
function* fieldsOf(bytes) {
  let position = 0;
  const wholeNumber = () => {
    let value = 0;
    for (let place = 1, byte = 128; byte > 127; place *= 128) value += ((byte = bytes[position++]) & 127) * place;
    return value;
  };
  while (position < bytes.length) {
    const [key, value] = [wholeNumber(), wholeNumber()];
    if (key % 8 === 2) yield [key >> 3, bytes.subarray(position, (position += value))];
  }
}

async function check({ data, width, height }) {
  const rgb = new Uint8Array(width * height * 3);
  for (let from = 0, to = 0; to < rgb.length; from++) {
    rgb[to++] = data[from++];
    rgb[to++] = data[from++];
    rgb[to++] = data[from++];
  }
  const outputs = await session.run({ image: new ort.Tensor("uint8", rgb, [height, width, 3]) });
  const { code = null, advice = null } = JSON.parse(metadata.codes)[outputs.code.data[0]] ?? {};
  const score = code ? null : outputs.score.data[0];
  const [x, y, across, down] = outputs.box.data;
  return {
    decision: JSON.parse(metadata.decisions)[outputs.decision.data[0]],
    score,
    threshold: Number(metadata.threshold),
    code,
    scored: outputs.scored && outputs.scored.data[0] === 1, // A file from padlab 0.3.0 does not say.
    reason: advice,
    regions: across ? [{ box: { x, y, width: across, height: down }, score, counted: true }] : [],
    detector: metadata.detector,
  };
}
