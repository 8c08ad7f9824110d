// A bundle's thresholds for choosing among its graphs.

export const TOP = 10; // the k that a shortlist was measured for
const SCORED_PER_SCANNED = 16;
const CLUSTER_DEPTH = 5 * TOP;

export interface Plan {
  kind: string;
  shortlist: number;
  /** For a request that rules items out. */
  deep_shortlist: number;
  scan_room: number;
  scan_depth: number;
  filter_from: number;
  /** `ready` serves a user with this many listed rows, or more. */
  ready_from: number;
  /** And with fewer than this many. */
  ready_until: number;
  block?: number;
  probes?: number;
}

/** Works out the thresholds that a plan does not state. Version 1 stated none. */
export function completePlan(stated: Pick<Plan, "kind"> & Partial<Plan>, items: number): Plan {
  const { shortlist = 0, probes, block } = stated;
  return {
    shortlist,
    deep_shortlist: shortlist,
    scan_room: probes ? (probes - 1) * block! : shortlist && items,
    scan_depth: probes ? CLUSTER_DEPTH : items,
    filter_from: shortlist ? items / SCORED_PER_SCANNED : items,
    ready_from: 0,
    ready_until: 0,
    ...stated,
  };
}
