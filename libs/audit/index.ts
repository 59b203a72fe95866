export { keyChange } from "./key-change.ts";
export { auditRecordOf } from "./records.ts";
