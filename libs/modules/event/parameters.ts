import { either, flag, listOf, mapping, optional, text, withDefault } from "../../execution/index.ts";

const selection = withDefault(either(flag, listOf(text)), false);

/** What the function `event.send` and its state share. */
export const contents = {
  data: optional(mapping),
  preload: optional(mapping),
  with_env: selection,
  with_grains: selection,
  with_pillar: selection,
};
