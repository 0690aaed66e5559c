//! The three stages of the checker's week, and which of them is due. Reports list them under `steps`.

use super::state::{Phase, State};
use super::week::Week;
use crate::time::LocalTime;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// On Sunday, the pages of the live table go into the queue.
    Move,
    /// Straight after that, each of them is fetched and judged.
    Recheck,
    /// On Monday, the owners are told.
    Mail,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Move => "move",
            Self::Recheck => "recheck",
            Self::Mail => "mail",
        }
    }

    pub fn due(state: State, now: LocalTime) -> Option<Self> {
        let this_week = Week::of(now);
        if state.week < this_week {
            // A missed Monday is caught up, unless a new Monday has come too: its mail then covers both weeks.
            if state.phase == Phase::Rechecked && now < this_week.monday() {
                return Some(Self::Mail);
            }
            return Some(Self::Move);
        }
        match state.phase {
            Phase::Rechecking => Some(Self::Recheck),
            Phase::Rechecked if now >= state.week.monday() => Some(Self::Mail),
            Phase::Rechecked | Phase::Mailed => None,
        }
    }

    /// For a state in which no stage is due: when one will be.
    pub fn next_due_at(state: State) -> LocalTime {
        if state.phase == Phase::Rechecked {
            state.week.monday()
        } else {
            state.week.end()
        }
    }

    pub fn state_after(self, before: State, now: LocalTime) -> State {
        match self {
            Self::Move => State {
                phase: Phase::Rechecking,
                ..State::finished(Week::of(now))
            },
            Self::Recheck => State {
                phase: Phase::Rechecked,
                ..before
            },
            Self::Mail => State::finished(before.week),
        }
    }

    /// The stages that a run would do now, in their order.
    pub fn all_due(mut state: State, now: LocalTime) -> Vec<Self> {
        let mut stages = Vec::new();
        while let Some(stage) = Self::due(state, now) {
            stages.push(stage);
            state = stage.state_after(state, now);
        }
        stages
    }
}

#[cfg(test)]
mod tests {
    use super::Stage::{Mail, Move, Recheck};
    use super::*;
    use crate::time::Seconds;

    const WEEK: Week = Week(2945);

    fn due_in(phase: Phase, now: LocalTime) -> Vec<Stage> {
        let state = State {
            phase,
            ..State::finished(WEEK)
        };
        Stage::all_due(state, now)
    }

    #[test]
    fn pages_move_and_are_rechecked_on_sunday_and_are_mailed_on_monday() {
        assert_eq!(due_in(Phase::Mailed, WEEK.end() - Seconds(1)), []);
        assert_eq!(due_in(Phase::Mailed, WEEK.end()), [Move, Recheck]);
        assert_eq!(due_in(Phase::Rechecking, WEEK.start()), [Recheck]);
        assert_eq!(due_in(Phase::Rechecked, WEEK.monday() - Seconds(1)), []);
        assert_eq!(due_in(Phase::Rechecked, WEEK.monday()), [Mail]);
    }

    #[test]
    fn a_missed_monday_is_caught_up_until_the_next_one_comes() {
        let next_monday = WEEK.next().monday();
        let late_on_sunday = next_monday - Seconds(1);
        assert_eq!(
            due_in(Phase::Rechecked, late_on_sunday),
            [Mail, Move, Recheck]
        );
        assert_eq!(due_in(Phase::Rechecked, next_monday), [Move, Recheck, Mail]);
    }

    #[test]
    fn a_recheck_that_never_ended_starts_again_with_the_next_move() {
        assert_eq!(due_in(Phase::Rechecking, WEEK.end()), [Move, Recheck]);
    }

    #[test]
    fn the_pause_ends_just_as_a_stage_falls_due() {
        for phase in [Phase::Rechecked, Phase::Mailed] {
            let state = State {
                phase,
                ..State::finished(WEEK)
            };
            let time = Stage::next_due_at(state);
            assert_eq!(Stage::due(state, time - Seconds(1)), None);
            assert!(Stage::due(state, time).is_some());
        }
    }
}
