/** The requisites that order a run, in the order in which a state's requisites are run. */
export const ORDERING_REQUISITES = [
  "require",
  "require_any",
  "watch",
  "watch_any",
  "prereq",
  "onfail",
  "onfail_any",
  "onfail_all",
  "onchanges",
  "onchanges_any",
  // The other end of a `prereq`, which the compiler adds.
  "prerequired",
] as const;

export type RequisiteKind = (typeof ORDERING_REQUISITES)[number];

/** Each `_in` form, and the requisite that it gives its target. */
export const REVERSE_REQUISITES: ReadonlyMap<string, RequisiteKind> = new Map([
  ["require_in", "require"],
  ["watch_in", "watch"],
  ["prereq_in", "prereq"],
  ["onfail_in", "onfail"],
  ["onchanges_in", "onchanges"],
]);

/** Every argument whose value is a list of references to states. */
export const REQUISITE_KEYWORDS: ReadonlySet<string> = new Set([
  ...ORDERING_REQUISITES,
  ...REVERSE_REQUISITES.keys(),
  "listen",
  "listen_in",
  "use",
  "use_in",
]);
