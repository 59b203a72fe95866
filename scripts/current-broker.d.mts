export function findCurrentBroker(): string | undefined;
