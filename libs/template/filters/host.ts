/** The filters that look at the minion, each with the function that does the work. */
export const HOST_FILTERS: ReadonlyMap<string, string> = new Map([
  ["file_hashsum", "file.get_hash"],
  ["get_uid", "user.get_uid"],
  ["is_bin_file", "file.is_bin_file"],
  ["is_empty", "file.is_empty"],
  ["is_text_file", "file.is_text_file"],
  ["list_files", "file.list_files"],
  ["which", "cmd.which"],
]);
