const patterns = new Map<string, RegExp>();

export const hasWildcard = (filter: string): boolean => /[*>]/.test(filter);

export function subjectMatches(filter: string | undefined, subject: string): boolean {
  if (filter === undefined || filter === subject) return true;
  if (!hasWildcard(filter)) return false;
  if (!patterns.has(filter)) {
    const source = filter.replace(/[.$]/g, "\\$&").replaceAll("*", "[^.]+").replace(">", ".+");
    patterns.set(filter, new RegExp(`^${source}$`));
  }
  return patterns.get(filter).test(subject);
}
