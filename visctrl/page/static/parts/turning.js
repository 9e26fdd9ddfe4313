// A splat file is turned from one of its views to the next, since those are the views that an edit is made in.

const DEGREES_ACROSS = 240;
const SAME_RING = 5, SMALLEST_TURN = 3;

const apart = (one, other) => ((other - one + 540) % 360) - 180;
const least = (turns, cost) => turns.map(cost).reduce((best, each, view, all) => (each < all[best] ? view : best), 0);

/** `turns` has each view's degrees round and above. The scene follows the hand. */
export function dragged(turns, view, across, down) {
  const round = (turns[view][0] - across * DEGREES_ACROSS) % 360, above = turns[view][1] + down * DEGREES_ACROSS;
  return least(turns, (each) => Math.hypot(apart(round, each[0]), 2 * (each[1] - above)));
}

/** The next view round (1 or -1) or above, or this one if there is none. */
export function stepped(turns, view, round, above) {
  return least(turns, (each, index) => {
    const [across, up] = [apart(turns[view][0], each[0]), each[1] - turns[view][1]];
    const isThatWay = round ? across * round > SMALLEST_TURN && Math.abs(up) < SAME_RING : up * above > SAME_RING;
    return isThatWay ? Math.hypot(across, up) : index === view ? 1000 : Infinity;
  });
}
