/** Every dict keeps its order. Salt's `yaml` filter shows it only for those that Python holds as an `OrderedDict`. */
const ordered = new WeakSet<object>();

export function isOrdered(dict: object): boolean {
  return ordered.has(dict);
}

export function asOrdered<T extends object>(dict: T): T {
  ordered.add(dict);
  return dict;
}

export function orderedLike<T extends object>(original: object, copy: T): T {
  return ordered.has(original) ? asOrdered(copy) : copy;
}

/** Marks every dict in a value, as Salt's YAML renderer makes them. */
export function markOrdered(value: unknown): void {
  if (value instanceof Map && !ordered.has(value)) asOrdered(value).forEach(markOrdered);
  else if (Array.isArray(value)) value.forEach(markOrdered);
}
