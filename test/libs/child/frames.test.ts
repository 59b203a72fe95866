import fc from "fast-check";
import { expect, it } from "vitest";
import { FrameReader, frameOf, MAX_FRAME_BYTES } from "../../../libs/child/frames.ts";
import { ProtocolError, UnsendableError } from "../../../libs/child/index.ts";
import { decode, MAX_EVENT_BYTES } from "../../../libs/protocol/index.ts";

const message = fc.oneof(
  fc.integer(),
  fc.string({ unit: "binary" }),
  fc.uint8Array({ maxLength: 700, size: "max" }),
  fc.array(fc.string()),
);

it("gives each message as soon as its last byte has come, however the stream is split", () => {
  const property = fc.property(fc.array(message), fc.infiniteStream(fc.nat(300)), (messages, sizes) => {
    const frames = messages.map(frameOf);
    const stream = Buffer.concat(frames);
    const ends = frames.map((_, at) => Buffer.concat(frames.slice(0, at + 1)).length);
    const reader = new FrameReader();
    const bodies = [];
    for (let from = 0; from < stream.length; ) {
      // Half of the pieces are smaller than a header.
      const size = sizes.next().value;
      const to = from + (size % 2 ? size : (size / 2) % 4);
      bodies.push(...reader.read(stream.subarray(from, to)));
      expect(bodies).toHaveLength(ends.filter((end) => end <= to).length);
      from = to;
    }
    expect(bodies.map(decode)).toEqual(messages);
  });
  fc.assert(property, { seed: 20_261_226, numRuns: 150 });
});

it("refuses a frame over the limit at its header", () => {
  const announce = (length) => {
    const header = Buffer.alloc(4);
    header.writeUInt32BE(length);
    return [...new FrameReader().read(header)];
  };
  expect(announce(MAX_FRAME_BYTES)).toEqual([]);
  expect(() => announce(MAX_FRAME_BYTES + 1)).toThrow(ProtocolError);
});

it("makes no frame over the limit, which leaves room for the largest event", () => {
  expect(() => frameOf(new Uint8Array(MAX_FRAME_BYTES))).toThrow(UnsendableError);
  expect(MAX_FRAME_BYTES).toBeGreaterThan(MAX_EVENT_BYTES);
});
