export { Channel } from "./channel.ts";
export { ChannelClosedError, ProtocolError, UnsendableError } from "./errors.ts";
export {
  childMethod,
  type Handler,
  maybe,
  nothing,
  notification,
  onCall,
  onNotification,
} from "./methods.ts";
export { type Child, type ChildExit, connectToParent, describeExit, startChild } from "./process.ts";
export { type Caller, RemoteObject } from "./remote-object.ts";
