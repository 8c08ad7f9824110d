// One dimension of the context: its labels, their condition numbers and its rule.

import { isText } from "../arguments.js";
import { crc32 } from "../crc32.js";
import { encode } from "../utf8.js";
import { outputsOf } from "./rules.js";
import type { Rule, Spec } from "./spec.js";
import { asKey, isWord } from "./values.js";

const FIRST_OPEN_CONDITION = 2 ** 30;

/** A label that the model has not learnt has condition 0. */
export type Known = [condition: number, label: string];

export interface Dimension {
  name: string;
  index: number;
  rule?: Rule | null;
  /** Undefined where the value is no label. */
  find(value: unknown): Known | undefined;
}

/** The model only compares an open dimension's labels, so a checksum can be the number in every process. */
function findOpen(value: unknown): Known | undefined {
  const key = asKey(value);
  if (!isWord(key) && !/^\d{1,3}$/.test(key)) return;
  return [FIRST_OPEN_CONDITION + (crc32(encode(key)) % FIRST_OPEN_CONDITION), isText(value) ? value.trim() : key];
}

export function dimensionsOf(spec: Spec): Dimension[] {
  let condition = 0;
  return spec.dimensions.map(({ name, labels, rule, open }, index) => {
    const byKey = new Map(labels.map((label): [string, Known] => [asKey(label), [++condition, label]]));
    const outputs = rule ? outputsOf(rule) : [];
    for (const label of outputs) if (label && !byKey.has(asKey(label))) byKey.set(asKey(label), [0, label]);
    byKey.delete(""); // the key of everything that is no label
    const find = (value: unknown): Known | undefined => {
      const key = asKey(value);
      return byKey.get(key) ?? (!outputs.length && isText(value) && isWord(key) ? [0, value.trim()] : undefined);
    };
    return { name, index, rule, find: open ? findOpen : find };
  });
}
