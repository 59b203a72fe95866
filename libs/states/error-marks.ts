/** The words that mark some kinds of error, for those who rank them. */
export const DOUBT = "(perhaps because a placeholder stood for";
export const NOT_FOUND = "was not found:";
export const NOTHING_TO_EXTEND = "Cannot extend ID";
export const UNDECLARED = "No function declared for";
