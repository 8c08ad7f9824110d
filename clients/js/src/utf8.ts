// Hermes has no TextDecoder, so UTF-8 goes through the URI functions, which every engine has.
/* eslint-disable @typescript-eslint/no-deprecated */

const MAX_ARGUMENTS = 8192;

/** One character for each byte. */
export function byteText(bytes: Uint8Array): string {
  let text = "";
  for (let at = 0; at < bytes.length; at += MAX_ARGUMENTS) {
    text += String.fromCharCode.apply(null, bytes.subarray(at, at + MAX_ARGUMENTS) as unknown as number[]);
  }
  return text;
}

/** Throws for bytes that are not UTF-8. */
export const decode = (bytes?: Uint8Array): string => (bytes ? decodeURIComponent(escape(byteText(bytes))) : "");

export function encode(text: string): Uint8Array {
  const bytes = unescape(encodeURIComponent(text));
  return new Uint8Array(bytes.length).map((_, at) => bytes.charCodeAt(at));
}
