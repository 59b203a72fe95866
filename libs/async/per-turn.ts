/**
 * Gives the same answer until the process next waits for input. No request can have come in since the first call,
 * so for all that it is working on, a look at a file is as fresh as one of their own.
 */
export function perTurn<Key, Answer>(find: (key: Key) => Answer): (key: Key) => Answer {
  const answers = new Map<Key, Answer>();
  const forget = (): void => answers.clear();
  return (key) => {
    if (answers.has(key)) return answers.get(key) as Answer;
    const answer = find(key);
    if (answers.size === 0) process.nextTick(forget);
    answers.set(key, answer);
    return answer;
  };
}
