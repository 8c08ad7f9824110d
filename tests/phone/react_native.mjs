// Runs an app as React Native would: onnxruntime-react-native's own JavaScript, in a realm with only Hermes's globals.
// Its native half is a stand-in over onnxruntime-node, which reads its arguments as the package's cpp/ folder does.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createContext, runInContext } from "node:vm";

const require = createRequire(new URL("../../clients/js/", import.meta.url));
const native = require("onnxruntime-node");
const [app, job] = process.argv.slice(2);

// A new realm has the language alone: no TextDecoder, TextEncoder, URL, fetch, crypto, structuredClone or process.
const realm = createContext({ readFile: async (path) => [...readFileSync(path)] });
const inRealm = (code) => runInContext(code, realm);
const ARRAYS = { float32: "Float32", int8: "Int8", uint8: "Uint8", int32: "Int32", int64: "BigInt64", bool: "Uint8" };
let Tensor;

/** TensorUtils.cpp takes the array's whole buffer from its start, whatever its byte offset. */
const toNative = ({ type, cpuData, dims }) =>
  new native.Tensor(type, new globalThis[`${ARRAYS[type]}Array`](cpuData.buffer, 0, cpuData.length).slice(), [...dims]);

const fromNative = ({ type, data, dims }) =>
  new Tensor(type, inRealm(`${ARRAYS[type]}Array`).from(data), inRealm("Array").from(dims));

/** InferenceSessionHostObject.cpp */
function createInferenceSession() {
  let session;
  const described = (names) => names.map((name) => ({ name, isTensor: false }));
  return {
    // The options are read from the second argument, where a model given as bytes has its byte offset.
    async loadModel(model, options) {
      const { intraOpNumThreads, enableMemPattern, externalData } = Object(options);
      const known = JSON.parse(JSON.stringify({ intraOpNumThreads, enableMemPattern }));
      const source = typeof model === "string" ? model.replace(/^file:(\/\/|(?=\/))/, "") : new Uint8Array(model);
      session = await native.InferenceSession.create(source, { ...known, ...(externalData && { externalData }) });
      this.inputMetadata = described(session.inputNames);
      this.outputMetadata = described(session.outputNames);
    },
    async run(feeds, fetches) {
      const convert = (tensors, how) => Object.fromEntries(Object.entries(tensors).map(([k, v]) => [k, how(v)]));
      return convert(await session.run(convert(feeds, toNative), Object.keys(fetches)), fromNative);
    },
    dispose: () => void session.release(),
  };
}

realm.installOnnxruntime = () => {
  realm.OrtApi = {
    createInferenceSession,
    initOrtOnce: (_, constructor) => (Tensor = constructor),
    listSupportedBackends: () => [{ name: "cpu" }],
  };
};

inRealm(readFileSync(app, "utf8"));
console.log(await realm.main(job));
