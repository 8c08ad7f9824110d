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

const encodeAsText = (text: string) => unescape(encodeURIComponent(text));

export function encode(text: string): Uint8Array {
  const bytes = encodeAsText(text);
  return new Uint8Array(bytes.length).map((_, at) => bytes.charCodeAt(at));
}

/** Sorts distinct texts as Python does. JavaScript's own order puts an emoji before a full-width letter. */
export const byCodePoint = (one: string, other: string): number => (encodeAsText(one) < encodeAsText(other) ? -1 : 1);
