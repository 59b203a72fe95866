// `npm run docs`
import { mkdirSync, writeFileSync } from "node:fs";
import { referencePages } from "./reference.ts";

mkdirSync("docs/reference", { recursive: true });
for (const [file, text] of Object.entries(await referencePages()))
  writeFileSync(`docs/reference/${file}`, text);
