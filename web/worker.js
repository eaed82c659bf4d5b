// This worker downloads, caches and runs a portable file. All the rules of the verdict are in that file.

const CACHE = "padlab";
const METADATA_FIELD = 14;

let ort, session, metadata;
let queue = Promise.resolve();

// A session runs one picture at a time.
self.onmessage = ({ data: { id, ...request } }) => {
  queue = queue
    .then(() => (request.pixels ? check(request.pixels) : load(request)))
    .then(
      (answer) => self.postMessage({ id, answer }),
      (error) => self.postMessage({ id, error: String(error) }),
    );
};

async function load({ model, runtime }) {
  // Plain HTTP and some private windows have no cache.
  const cache = await self.caches?.open(CACHE).catch(() => undefined);
  const [module, { content, toKeep }] = await Promise.all([import(runtime), download(model, cache)]);
  ort = module;
  ort.env.logLevel = "error";
  metadata = metadataOf(content);
  session = await ort.InferenceSession.create(content);
  // A file is cached only once it has loaded. If the disk is full, it is just downloaded again next time.
  if (toKeep) await cache?.put(model, new Response(content, { headers: toKeep })).catch(() => {});
}

/** Returns the cached file if the server's copy is unchanged or unreachable, and otherwise downloads it. */
async function download(address, cache) {
  const kept = await cache?.match(address);
  if (kept) {
    const current = await fetch(address, { method: "HEAD", cache: "no-store" }).catch(() => undefined);
    if (!current?.ok || versionOf(current.headers) === kept.headers.get("X-Version")) {
      return { content: new Uint8Array(await kept.arrayBuffer()) };
    }
  }
  const response = await fetch(address, { cache: "no-cache" });
  if (!response.ok) throw new Error(`${address} gave the status ${response.status}.`);
  const [reader, chunks] = [response.body.getReader(), []];
  const total = Number(response.headers.get("Content-Length")) || Infinity;
  for (let size = 0, part; !(part = await reader.read()).done; ) {
    chunks.push(part.value);
    self.postMessage({ progress: Math.min(1, (size += part.value.length) / total) });
  }
  const content = new Uint8Array(await new Blob(chunks).arrayBuffer());
  return { content, toKeep: { "X-Version": versionOf(response.headers) } };
}

function versionOf(headers) {
  return JSON.stringify([headers.get("ETag"), headers.get("Last-Modified")]);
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
