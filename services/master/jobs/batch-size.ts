import { RequestError } from "../../../libs/protocol/index.ts";

/** Turns `5`, `10%` or a ramp such as `1,10%,50%` into counts. A percentage rounds down, but never to 0. */
export function batchSizes(text: string, minionCount: number): number[] {
  return text.split(",").map((word) => {
    const [, count, percent] = /^\s*(?:(\d{1,9})|(\d+(?:\.\d+)?)%)\s*$/.exec(word) ?? [];
    if (!(Number(count ?? percent) > 0)) {
      const remedy = "Give a count above 0 (5), a percentage (10%), or a ramp of them (1,10%,50%).";
      throw new RequestError(
        "bad_request",
        `"${word}" is not a batch size, so nothing was published. ${remedy}`,
      );
    }
    return count
      ? Number(count)
      : Math.max(1, Math.floor((Math.min(Number(percent), 100) * minionCount) / 100));
  });
}
