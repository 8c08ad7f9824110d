// The part of onnxruntime that this client uses, which -web, -node and -react-native share.

export type TensorType = "float32" | "int32" | "int64";

export interface Tensor {
  readonly data: unknown;
}

export type Feed = Record<string, Tensor>;

export const numbers = (tensor?: Tensor): number[] => [...(tensor!.data as Iterable<number | bigint>)].map(Number);

export interface Session {
  run(feed: Feed): Promise<Readonly<Feed>>;
  release(): Promise<void>;
}

export interface Onnxruntime {
  env?: { versions: { web?: string; node?: string; "react-native"?: string } };
  InferenceSession: {
    create(path: string, options: object): Promise<Session>;
    create(model: Uint8Array, options: object): Promise<Session>; // eslint-disable-line @typescript-eslint/unified-signatures
  };
  Tensor: new (type: TensorType, data: readonly number[], dims: readonly number[]) => Tensor;
}
