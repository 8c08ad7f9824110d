// The compiled context rules, as docs/context-spec.md specifies them.

export interface Limits {
  max_age_s: number | null;
  max_accuracy_m: number | null;
  min_confidence: number;
}

interface Binned {
  edges: number[];
  outputs: (string | null)[];
}

export interface MapRule {
  kind: "map";
  values: [key: string, label: string][];
}

export interface BinsRule extends Binned {
  kind: "bins";
  units: Record<string, number[]>;
}

export interface ClockRule extends Binned {
  kind: "clock";
  of: "minute" | "weekday" | "month" | "sun";
  position: [latitude: number, longitude: number] | null;
}

export interface PlacesRule {
  kind: "places";
  fences: [label: string, latitude: number, longitude: number, radiusM: number][];
  personal: [key: string, label: string][];
  otherwise: string | null;
}

export type Rule = Limits & { source: string } & (MapRule | BinsRule | ClockRule | PlacesRule);

export interface Spec {
  dimensions: { name: string; labels: string[]; rule?: Rule | null; open?: boolean }[];
  left_out?: string[];
  timezone?: string | null;
  offsets?: "all" | "nonzero" | "none";
}
