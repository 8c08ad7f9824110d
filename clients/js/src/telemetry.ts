// onnxruntime-node reports over the network, unless it finds a variable set when it makes its first session.

import { refuse } from "./errors.js";
import type { Onnxruntime } from "./onnxruntime.js";

type Environment = Record<string, string | undefined>;

interface NodeProcess {
  env?: Environment;
  getBuiltinModule?(name: "worker_threads"): { isMainThread: boolean };
  report?: { excludeNetwork: boolean; getReport(): { environmentVariables: Environment } };
}

export function turnOffTelemetry(ort: Onnxruntime): void {
  const { process } = globalThis as unknown as { process?: NodeProcess };
  if (process?.env) process.env.ORT_DISABLE_TELEMETRY = "1";
  const { web, node } = ort.env?.versions ?? {};
  if (!process?.report || (web && !node) || process.getBuiltinModule?.("worker_threads").isMainThread) return;

  // A worker thread has only a copy of the environment. The report shows the real one, which native code reads.
  const { report } = process;
  const { excludeNetwork } = report;
  report.excludeNetwork = true; // or it would look up the name of each open socket's host
  const { environmentVariables } = report.getReport();
  report.excludeNetwork = excludeNetwork;
  if (environmentVariables.ORT_DISABLE_TELEMETRY !== "1") {
    refuse("A worker cannot turn telemetry off. Set process.env.ORT_DISABLE_TELEMETRY = 1 in the main thread.");
  }
}
