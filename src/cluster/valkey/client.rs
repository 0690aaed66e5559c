//! Gets a command to the node that has its key. A server that answers with a redirection is part of a Cluster.
//!
//! The crate's own clients connect and retry by themselves, with no deadline for it all. So only its protocol is used.

use super::link::Link;
use crate::db::Wait;
use crate::error::{Error, Failure, Result};
use crate::net;
use crate::settings::{ClusterStore, Node};
use crate::sys::clock::Deadline;
use redis::cluster_routing::Slot;
use redis::{Cmd, FromRedisValue, RedisError, RedisResult, Script, ToRedisArgs, Value};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::sync::LazyLock;

const SOURCE: &str = include_str!("values.lua");
static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(SOURCE));
/// Redirections, and sending the script to a node that lacks it.
const MAX_STEPS: usize = 6;
const KEYS_A_SCAN: usize = 1000;

#[derive(Default)]
pub struct Client {
    links: HashMap<Node, Link>,
    /// A Cluster's primaries, as last heard of.
    primaries: Vec<Node>,
    /// For each slot, its node among those.
    owners: HashMap<Slot, usize>,
    /// Which of the nodes that it knows is tried first, where no owner is known.
    first_node: usize,
}

/// An error, and the node that it came from.
struct Failed(Node, RedisError);

type Outcome<T> = std::result::Result<T, Failed>;

impl Client {
    /// Forgets its connections and who has which key. `turn` makes it begin with another node than last time.
    pub fn start_afresh(&mut self, turn: u64) {
        self.links.clear();
        self.owners.clear();
        self.first_node = turn as usize;
    }

    pub fn close_when_idle(&mut self) -> io::Result<()> {
        self.links.values_mut().try_for_each(Link::close_when_idle)
    }

    /// Runs the script on a key. It may reach a server twice.
    pub fn run<T: FromRedisValue>(
        &mut self,
        store: &ClusterStore,
        key: &str,
        arguments: impl ToRedisArgs,
        deadline: Deadline,
    ) -> Result<T> {
        let is_a_cluster = !self.owners.is_empty();
        let owner = is_a_cluster
            .then(|| self.owners.get(&Slot::for_key(key)))
            .flatten();
        let owner = owner.map(|&index| self.primaries[index].clone());
        let outcome = self.on_any_node(store, owner, deadline, |client, node, deadline| {
            client.follow(store, node, key, &arguments, deadline)
        });
        outcome.map_err(|failed| match failed {
            Failed(_, cause) if is_about_a_foreign_value(&cause) => Error::Loss(format!(
                "Valkey holds a value that Tally did not write, so each host decides that key alone; delete \"{key}\", \
                 or give tally.cluster_store another prefix"
            )),
            failed => failed.explained(store),
        })
    }

    /// Visits one field of each of the site's keys, on every node.
    pub fn scan(
        &mut self,
        store: &ClusterStore,
        field: &str,
        wait: Wait,
        mut visit: impl FnMut(&[u8], &[u8]),
    ) -> Result<()> {
        let nodes = self.on_any_node(store, None, wait.deadline(), |client, node, deadline| {
            let is_a_cluster = client.learn_owners(store, &node, deadline)?;
            Ok(match is_a_cluster {
                true => client.primaries.clone(),
                false => vec![node],
            })
        });
        let scan = |nodes: Vec<Node>| {
            let scan_one = |node| self.scan_node(store, node, field, wait, &mut visit);
            nodes.iter().try_for_each(scan_one)
        };
        nodes
            .and_then(scan)
            .map_err(|failed| failed.explained(store))
    }

    fn scan_node(
        &mut self,
        store: &ClusterStore,
        node: &Node,
        field: &str,
        wait: Wait,
        visit: &mut impl FnMut(&[u8], &[u8]),
    ) -> Outcome<()> {
        let literal = store.prefix.chars().flat_map(|character| ['\\', character]);
        let pattern = String::from_iter(literal.chain(['*']));
        let mut cursor = 0;
        loop {
            let options = (cursor, "MATCH", &pattern, "COUNT", KEYS_A_SCAN);
            let scan = redis::cmd("SCAN").arg(options).take();
            let answer = self.ask(store, node, &[scan], wait.deadline())?.pop();
            let (next, keys): (u64, Vec<Vec<u8>>) = read(node, answer)?;
            let get = |key| redis::cmd("HGET").arg(key).arg(field).take();
            let gets = Vec::from_iter(keys.iter().map(get));
            let values = self.ask(store, node, &gets, wait.deadline())?;
            for (key, value) in keys.iter().zip(values) {
                if let Value::BulkString(stored) = value {
                    visit(key, &stored);
                }
            }
            cursor = next;
            if cursor == 0 {
                return Ok(());
            }
        }
    }

    /// Tries `first`, and then each other node that it knows, until one gives an answer or the time is up.
    fn on_any_node<T>(
        &mut self,
        store: &ClusterStore,
        first: Option<Node>,
        deadline: Deadline,
        mut work: impl FnMut(&mut Self, Node, Deadline) -> Outcome<T>,
    ) -> Outcome<T> {
        let mut nodes = store.nodes.clone();
        nodes.extend(
            self.primaries
                .iter()
                .filter(|node| !store.nodes.contains(node))
                .cloned(),
        );
        let start = match first {
            Some(first) => nodes.iter().position(|node| *node == first).unwrap_or(0),
            None => self.first_node % nodes.len(),
        };
        nodes.rotate_left(start);
        let mut first_failure = None;
        for (tried, (node, share)) in net::in_turn(nodes, deadline).enumerate() {
            match work(self, node, share) {
                Err(failed) if !is_about_a_foreign_value(&failed.1) => {
                    // The name may lead to another server by now.
                    self.links.remove(&failed.0);
                    first_failure.get_or_insert(failed);
                }
                outcome => {
                    self.first_node = start + tried;
                    return outcome;
                }
            }
        }
        Err(first_failure.expect("the first node is always tried"))
    }

    /// Follows redirections from `node` to the one that runs the script.
    fn follow<T: FromRedisValue>(
        &mut self,
        store: &ClusterStore,
        mut node: Node,
        key: &str,
        arguments: &impl ToRedisArgs,
        deadline: Deadline,
    ) -> Outcome<T> {
        let mut script = ("EVALSHA", SCRIPT.get_hash());
        let mut is_migrating = false;
        let mut steps = 0;
        loop {
            let mut commands = Vec::from_iter(is_migrating.then(|| redis::cmd("ASKING")));
            commands.push(Cmd::new().arg((script, 1, key, arguments)).take());
            let answer = self.ask(store, &node, &commands, deadline)?.pop();
            steps += 1;
            let Failed(from, cause) = match read(&node, answer) {
                Err(failed) if steps < MAX_STEPS => failed,
                outcome => return outcome,
            };
            if cause.code() == Some("NOSCRIPT") {
                script = ("EVAL", SOURCE);
                continue;
            }
            let Some(next) = redirection(&from, &cause) else {
                return Err(Failed(from, cause));
            };
            is_migrating = cause.code() == Some("ASK");
            if !is_migrating {
                self.learn_owners(store, &from, deadline)?;
            }
            node = next;
        }
    }

    /// False if the node is in no Cluster, or will not say.
    fn learn_owners(
        &mut self,
        store: &ClusterStore,
        node: &Node,
        deadline: Deadline,
    ) -> Outcome<bool> {
        let slots = redis::cmd("CLUSTER").arg("SLOTS").take();
        let answer = self.ask(store, node, &[slots], deadline)?.pop();
        let Ok(ranges) = read::<Vec<Vec<Value>>>(node, answer) else {
            return Ok(false);
        };
        self.primaries.clear();
        self.owners.clear();
        for (slots, primary) in ranges.iter().filter_map(|range| range_of(node, range)) {
            let known = self.primaries.iter().position(|other| *other == primary);
            let index = known.unwrap_or(self.primaries.len());
            if known.is_none() {
                self.primaries.push(primary);
            }
            let slots = slots.filter_map(Slot::new);
            self.owners.extend(slots.map(|slot| (slot, index)));
        }
        Ok(true)
    }

    /// A kept connection may have been closed while it was idle, so a new one gets a second try.
    fn ask(
        &mut self,
        store: &ClusterStore,
        node: &Node,
        commands: &[Cmd],
        deadline: Deadline,
    ) -> Outcome<Vec<Value>> {
        let was_kept = self.links.contains_key(node);
        let mut try_once = || -> RedisResult<_> {
            let link = match self.links.entry(node.clone()) {
                Entry::Occupied(kept) => kept.into_mut(),
                Entry::Vacant(place) => place.insert(Link::open(store, node, deadline)?),
            };
            let answers = link.ask_all(commands, deadline);
            if answers.is_err() {
                self.links.remove(node);
            }
            answers
        };
        let answers = match try_once() {
            Err(_) if was_kept && !deadline.passed() => try_once(),
            answers => answers,
        };
        answers.map_err(|cause| Failed(node.clone(), cause))
    }
}

impl Failed {
    fn explained(self, store: &ClusterStore) -> Error {
        let Self(Node { host, port }, cause) = self;
        let place = store.options.socket.clone();
        let place = place.unwrap_or_else(|| format!("{host}:{port}"));
        let cause = match (cause.code(), cause.detail()) {
            (Some(code), Some(detail)) => format!("{code} {detail}"),
            _ => cause.to_string(),
        };
        let cause = cause.replace(char::is_control, " ");
        Error::database(
            Failure::Away,
            format!(
                "cannot use Valkey at {place}, so each host decides alone: {cause}; check the server and \
                 tally.cluster_store"
            ),
        )
    }
}

fn read<T: FromRedisValue>(node: &Node, answer: Option<Value>) -> Outcome<T> {
    let value = answer.unwrap_or(Value::Nil).extract_error();
    let read = value.and_then(|value| Ok(T::from_redis_value(value)?));
    read.map_err(|cause| Failed(node.clone(), cause))
}

/// Inside a script's error, the word may stand anywhere.
fn is_about_a_foreign_value(cause: &RedisError) -> bool {
    let words = [cause.code(), cause.detail()];
    words
        .iter()
        .flatten()
        .any(|text| text.contains("WRONGTYPE"))
}

fn redirection(from: &Node, cause: &RedisError) -> Option<Node> {
    let (place, _slot) = cause.redirect_node()?;
    let (host, port) = place.rsplit_once(':')?;
    Some(node_named(from, host, port.parse().ok()?))
}

/// One item of `CLUSTER SLOTS`.
fn range_of(from: &Node, range: &[Value]) -> Option<(std::ops::RangeInclusive<u16>, Node)> {
    let [first, last, Value::Array(primary), ..] = range else {
        return None;
    };
    let number = |value| u16::from_redis_value_ref(value).ok();
    let host = String::from_redis_value_ref(primary.first()?).unwrap_or_default();
    let node = node_named(from, &host, number(primary.get(1)?)?);
    Some((number(first)?..=number(last)?, node))
}

/// A node that gives no host means its own.
fn node_named(from: &Node, host: &str, port: u16) -> Node {
    let host = if host.is_empty() { &from.host } else { host };
    Node {
        host: host.into(),
        port,
    }
}
