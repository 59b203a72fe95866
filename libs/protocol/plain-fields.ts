import * as v from "valibot";
import { OUTCOMES } from "./outcome.ts";

/** The field types that need nothing of Node's, so that a browser can use them too. */

export const countField = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
export const jidField = v.pipe(v.string(), v.regex(/^\d{20}$/, "A jid is 20 digits"));
export const namesField = v.array(v.string());
export const outcomeField = v.picklist(OUTCOMES);
