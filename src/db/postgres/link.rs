//! The socket to a server: sends a statement with the commands around it, and waits for the replies until a deadline.

use super::failure::{losing_the_connection, of_statement, refusal};
use super::{syntax, wire};
use crate::db::failure::unreachable;
use crate::db::{Answer, Row, Value};
use crate::error::{Error, Failure, Result};
use crate::net::Driver;
use crate::sys::clock::Deadline;
use futures_util::TryStreamExt;
use futures_util::future::join3;
use std::pin::pin;
use std::time::Duration;
use tokio::task::JoinHandle;
use tokio_postgres::Client;

const QUIT_WAIT: Duration = Duration::from_millis(20);

/// A client, and the task that serves its socket whenever the driver runs.
pub type LoggedIn = (Client, JoinHandle<()>);

pub struct Link {
    client: Client,
    task: JoinHandle<()>,
    driver: Driver,
    /// The server's address, for messages.
    pub place: String,
}

/// What goes to the server in one round trip.
pub struct Request<'a> {
    /// Commands for before the statement.
    pub prelude: &'a str,
    pub sql: &'a str,
    pub parameters: &'a [Value],
    /// Whether a `COMMIT` follows.
    pub commits: bool,
}

impl Link {
    pub fn new((client, task): LoggedIn, driver: Driver, place: String) -> Self {
        Self {
            client,
            task,
            driver,
            place,
        }
    }

    /// Runs commands in PostgreSQL's own spelling, up to the first that fails.
    pub fn command(&self, commands: &str, deadline: Deadline) -> Result<()> {
        let outcome = self.until(deadline, self.client.batch_execute(commands))?;
        outcome.map_err(|cause| refusal(&self.place, &cause))
    }

    pub fn exchange(&self, request: Request, deadline: Deadline) -> Result<Answer> {
        let commit = async {
            match request.commits {
                true => self.client.batch_execute("COMMIT").await,
                false => Ok(()),
            }
        };
        // Each is sent as it is first polled, so all three are under way together.
        let all = join3(
            self.client.batch_execute(request.prelude),
            self.query(request.sql, request.parameters),
            commit,
        );
        let (prelude, answer, commit) = self.until(deadline, all)?;
        prelude.map_err(|cause| losing_the_connection(refusal(&self.place, &cause)))?;
        let outcome = answer.and_then(|answer| commit.and(Ok(answer)));
        outcome.map_err(|cause| of_statement(&self.place, request.sql, &cause))
    }

    /// Sends the statement alone. The outer error is a timeout, for which a lock is the likeliest cause.
    pub fn exchange_bare(
        &self,
        sql: &str,
        parameters: &[Value],
        deadline: Deadline,
    ) -> Result<Result<Answer>> {
        let answer = self.until(deadline, self.query(sql, parameters));
        let answer =
            answer.map_err(|silence| Error::database(Failure::Locked, silence.to_string()))?;
        Ok(answer.map_err(|cause| of_statement(&self.place, sql, &cause)))
    }

    async fn query(
        &self,
        sql: &str,
        parameters: &[Value],
    ) -> std::result::Result<Answer, tokio_postgres::Error> {
        let sql = syntax::translate(sql);
        let typed = parameters.iter().map(|value| (value, wire::type_of(value)));
        let mut results = pin!(self.client.query_typed_raw(&sql, typed).await?);
        let mut rows = Vec::new();
        while let Some(result) = results.try_next().await? {
            let cells = (0..result.len()).map(|column| result.try_get(column));
            rows.push(cells.collect::<std::result::Result<Row, _>>()?);
        }
        Ok(Answer {
            rows,
            found: results.rows_affected().unwrap_or(0),
        })
    }

    fn until<T>(&self, deadline: Deadline, exchange: impl Future<Output = T>) -> Result<T> {
        let outcome = self.driver.run(deadline, exchange);
        outcome.map_err(|cause| unreachable(&self.place, cause))
    }

    /// Says goodbye, without which the server logs a lost connection.
    pub fn close(self) {
        drop(self.client);
        let _ = self.driver.run(Deadline::after(QUIT_WAIT), self.task);
    }
}
