/** What one of the doctor's checks found. */
export interface Finding {
  readonly detail: string;
  /** Present when something is wrong. */
  readonly remedy?: string | undefined;
}

const MAX_NAMED = 10;

export function some(items: readonly string[]): string {
  const more = items.length > MAX_NAMED ? `; and ${items.length - MAX_NAMED} more` : "";
  return items.slice(0, MAX_NAMED).join("; ") + more;
}
