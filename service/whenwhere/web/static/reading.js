// All that the API says about the person in the address, and about the window and the friend if those are chosen.

import { address } from "./address.js";
import { get } from "./api.js";
import { chosenWindow } from "./asking.js";
import { moment } from "./connection.js";
import { locate } from "./places.js";

const FRIENDS_FRESH_MS = 30_000;

let friendList = {};

export async function readPerson() {
  const [{ person: user_id, friend }, window] = [address(), chosenWindow()];
  const [state, { routines }, friends, asked] = await Promise.all([
    get("api/person", { user_id, now: moment.name }),
    get("api/person/routines", { user_id, now: moment.name }),
    friendsOf(user_id),
    window && readWindow(user_id, friend, window),
  ]);
  const { where: places = [], with: companions = [], model } = (asked ? asked.answer : state.prediction) ?? {};
  const likely = asked?.likely;
  const ownPlaces = [state.last_seen, ...state.recent_meetings, ...(state.prediction?.where ?? []), ...routines];
  await locate([...ownPlaces, ...places, ...(likely ? [likely] : [])]);
  const isFriend = friends.includes(friend);
  return {
    state,
    friends,
    routines,
    asked: asked && { ...asked, window, friend, isFriend },
    places,
    model,
    companions,
    likely,
  };
}

/** The list can be long, and seldom changes. */
async function friendsOf(user_id) {
  if (friendList.user_id !== user_id || performance.now() - friendList.readAt > FRIENDS_FRESH_MS)
    friendList = { ...(await get("api/person/friends", { user_id, now: moment.name })), readAt: performance.now() };
  return friendList.friends;
}

async function readWindow(user_id, friend_id, { from, to }) {
  if (from < to && to <= moment.time) return { problem: "This window has passed." };
  try {
    const [answer, { places }] = await Promise.all([
      get("api/forecast", { user_id, from, to, ...(friend_id && { friend_id }) }),
      get("api/person/whereabouts", { user_id, time: (from + to) / 2 }),
    ]);
    return { answer, likely: places[0] };
  } catch (error) {
    if (error.status !== 400) throw error;
    return { problem: error.message };
  }
}
