//! Weir is a mail filter for Postfix and Sendmail. [`filter`] is the way in.

#![forbid(unsafe_code)]

pub mod attachment;
pub mod auth;
pub mod cli;
pub mod config;
pub mod context;
mod daemon;
pub mod evidence;
pub mod filter;
pub mod indicators;
pub mod limit;
mod mailbox;
pub mod message;
pub mod milter;
pub mod model;
pub mod policy;
pub mod score;
mod train;
pub mod verdict;
mod web;
