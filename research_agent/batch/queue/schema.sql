create schema research_agent;

create table research_agent.format (version integer not null);
insert into research_agent.format values (3);

create table research_agent.batches (
    id text primary key,
    name text not null,
    terms jsonb not null,
    cap double precision,
    spent double precision not null, -- what requests in flight have reserved included
    gap double precision not null, -- seconds between model requests
    next_start timestamptz not null default now(),
    stopped jsonb
);

create table research_agent.workers (id text primary key, beat timestamptz not null, at_once integer not null);

-- How many of a batch's requests a worker has in flight.
create table research_agent.holds (batch text, worker text, count integer not null, primary key (batch, worker));

-- How often a row was begun by a worker that never ended it.
create table research_agent.starts (workflow text primary key, count integer not null);
