"""Fifty stub tools for measuring tool selection (development set, model-written)."""

from datetime import date
from typing import Literal

from research_agent import tool


@tool
def send_email(to: list[str], subject: str, body: str) -> str:
    """Send an email from the user's account immediately.

    Args:
        to: Recipient addresses or contact names.
        subject: Subject line.
        body: Plain-text message body.
    """


@tool
def create_email_draft(to: list[str], subject: str, body: str) -> str:
    """Save a message in the Drafts folder without sending it. Returns the draft ID."""


@tool
def search_inbox(query: str, sender: str = "", unread_only: bool = False, limit: int = 20) -> list[dict]:
    """Search received mail and return matching messages, newest first.

    Args:
        query: Words to match in the subject or body.
        sender: Restrict to this name or address.
        unread_only: Skip messages that have been opened.
        limit: Maximum number of results.
    """


@tool
def create_calendar_event(title: str, start: str, duration_minutes: int = 30, attendees: str = "") -> dict:
    """Add an event to the user's calendar and invite any attendees.

    Args:
        title: Name of the event.
        start: Start time in ISO 8601 format.
        duration_minutes: Length of the event.
        attendees: Comma-separated guest addresses.
    """


@tool
def list_calendar_events(start: date, end: date) -> list[dict]:
    """List the meetings and appointments on the user's calendar between two dates."""


@tool
def find_meeting_slot(participants: list[str], duration_minutes: int = 30, within_days: int = 7) -> list[str]:
    """Compare free/busy information and suggest times when all participants are available."""


@tool
def post_slack_message(channel: str, text: str) -> str:
    """Post a message to a Slack channel or direct conversation.

    Args:
        channel: Channel name such as #general, or a user's @handle.
        text: Message content. Slack markdown is supported.
    """


@tool
def create_task(title: str, due: str = "", priority: Literal["low", "normal", "high"] = "normal") -> dict:
    """Add an item to the user's to-do list, with an optional due date and reminder."""


@tool
def search_flights(origin: str, destination: str, depart: date, passengers: int = 1) -> list[dict]:
    """Find available flights and fares between two airports.

    Args:
        origin: Departure city or IATA code.
        destination: Arrival city or IATA code.
        depart: Day of travel.
        passengers: Number of adult travellers.
    """


@tool
def get_flight_status(flight_number: str, day: date) -> dict:
    """Get live departure and arrival times, gate and delay information for a flight."""


@tool
def search_hotels(city: str, check_in: date, nights: int = 1, max_price: float = 0.0) -> list[dict]:
    """Search for hotels with rooms available on the given dates.

    Args:
        city: City or neighbourhood.
        check_in: Arrival date.
        nights: Length of the stay.
        max_price: Highest nightly rate, or 0 for no limit.
    """


@tool
def get_driving_directions(origin: str, destination: str, avoid_tolls: bool = False) -> dict:
    """Return a route by car with distance, turn-by-turn steps and travel time in current traffic."""


@tool
def plan_transit_trip(origin: str, destination: str, arrive_by: str = "") -> list[dict]:
    """Plan a journey on public transport (bus, metro, tram or commuter rail), including transfers."""


@tool
def check_visa_requirements(nationality: str, destination: str, stay_days: int = 14) -> dict:
    """Look up the entry rules that apply to a traveller visiting another country.

    Args:
        nationality: Country that issued the passport.
        destination: Country being visited.
        stay_days: Planned length of the visit.
    """


@tool
def get_stock_quote(ticker: str) -> dict:
    """Get the latest price, daily change and volume for a stock or ETF."""


@tool
def get_price_history(ticker: str, start: date, end: date, interval: Literal["1d", "1wk", "1mo"] = "1d") -> list[dict]:
    """Fetch historical open, high, low and close prices for a listed security.

    Args:
        ticker: Exchange symbol, for example MSFT.
        start: First trading day to include.
        end: Last trading day to include.
        interval: Size of each bar.
    """


@tool
def convert_currency(amount: float, from_currency: str, to_currency: str) -> float:
    """Convert an amount of money at the current mid-market exchange rate.

    Args:
        amount: Value to convert.
        from_currency: ISO 4217 code of the source currency.
        to_currency: ISO 4217 code of the target currency.
    """


@tool
def get_account_balance(account: Literal["checking", "savings", "credit"] = "checking") -> dict:
    """Return the current and available balance of one of the user's bank accounts."""


@tool
def list_transactions(since: date, merchant: str = "", category: str = "") -> list[dict]:
    """List card payments, deposits and withdrawals on the user's bank accounts.

    Args:
        since: Earliest posting date.
        merchant: Filter by payee name.
        category: Filter by spending category, such as groceries or fuel.
    """


@tool
def create_invoice(client: str, description: str, amount: float, due_in_days: int = 30) -> dict:
    """Create an invoice in the accounting system and issue it to a client."""


@tool
def submit_expense(amount: float, category: Literal["meals", "travel", "equipment", "other"], note: str) -> dict:
    """File a business expense for manager approval and reimbursement."""


@tool
def create_github_issue(repo: str, title: str, body: str = "", label: str = "") -> str:
    """Open a new issue in a GitHub repository and return its URL.

    Args:
        repo: Repository in owner/name form.
        title: Short summary of the bug or feature request.
        body: Markdown description.
        label: Label to apply.
    """


@tool
def list_pull_requests(repo: str, state: Literal["open", "closed", "merged"] = "open", author: str = "") -> list[dict]:
    """List a repository's pull requests with their authors and review state."""


@tool
def get_ci_status(repo: str, branch: str = "main") -> dict:
    """Get the result of the latest CI pipeline run on a branch, including which jobs failed."""


@tool
def search_logs(service: str, query: str = "", level: str = "", minutes: int = 60) -> list[str]:
    """Search application logs from production services.

    Args:
        service: Name of the service that wrote the lines.
        query: Text or request ID to match.
        level: Minimum severity, such as warning or error.
        minutes: How far back to look.
    """


@tool
def run_sql_query(sql: str, max_rows: int = 100) -> list[dict]:
    """Run a read-only SQL query against the analytics database.

    Args:
        sql: A single PostgreSQL SELECT statement.
        max_rows: Truncate the result after this many rows.
    """


@tool
def describe_table(table: str, schema: str = "public") -> dict:
    """Show the columns, data types, keys and indexes of a database table."""


@tool
def rollback_deployment(service: str, environment: Literal["staging", "production"], version: str = "") -> dict:
    """Redeploy an earlier release of a service.

    Args:
        service: Service to roll back.
        environment: Where the service is running.
        version: Release tag to restore. Defaults to the one before the current release.
    """


@tool
def find_customer(query: str) -> list[dict]:
    """Look up customer records in the CRM by name, company, email or phone number."""


@tool
def update_customer(customer_id: str, field: Literal["name", "email", "phone", "address"], value: str) -> dict:
    """Change one contact detail on an existing customer record.

    Args:
        customer_id: CRM identifier, such as C-1042.
        field: The detail to overwrite.
        value: Its new value.
    """


@tool
def get_order_status(order_id: str) -> dict:
    """Return an order's fulfilment stage, tracking number and estimated delivery date."""


@tool
def refund_order(order_id: str, amount: float = 0.0, reason: str = "") -> dict:
    """Issue a full or partial refund to the original payment method.

    Args:
        order_id: The order being refunded.
        amount: How much to return, or 0 for the whole total.
        reason: Explanation stored for the finance team.
    """


@tool
def create_support_ticket(customer: str, summary: str, priority: Literal["low", "normal", "urgent"] = "normal") -> str:
    """Open a helpdesk ticket for a problem that a customer has reported."""


@tool
def search_arxiv(query: str, category: str = "", max_results: int = 10) -> list[dict]:
    """Search arXiv preprints and return titles, authors and abstracts.

    Args:
        query: Topic keywords or an author's name.
        category: Subject class, such as cs.LG or astro-ph.
        max_results: Number of papers to return.
    """


@tool
def format_citation(doi: str, style: Literal["apa", "mla", "chicago", "bibtex"] = "apa") -> str:
    """Resolve a DOI through Crossref and return a formatted reference for the publication."""


@tool
def get_compound_properties(name: str) -> dict:
    """Fetch a chemical's formula, molecular weight, physical properties and hazards from PubChem.

    Args:
        name: Common name, IUPAC name or CAS number.
    """


@tool
def get_weather_forecast(location: str, days: int = 3) -> list[dict]:
    """Get the daily forecast for a place: temperature, chance of precipitation and wind."""


@tool
def get_historical_weather(location: str, start: date, end: date) -> list[dict]:
    """Retrieve weather station observations for past dates.

    Args:
        location: City name or latitude,longitude.
        start: First day of the period.
        end: Last day of the period.
    """


@tool
def translate_text(text: str, target_language: str, formal: bool = False) -> str:
    """Translate text into another language. The source language is detected automatically."""


@tool
def set_thermostat(temperature: float, mode: Literal["heat", "cool", "auto"] = "auto", zone: str = "main") -> dict:
    """Set the target temperature of the home's heating and air conditioning.

    Args:
        temperature: Degrees, in the unit the thermostat is configured for.
        mode: Operating mode.
        zone: Part of the house to adjust.
    """


@tool
def control_lights(room: str, on: bool = True, brightness: int = 100, color: str = "") -> str:
    """Switch the smart lights in a room on or off, or change their brightness and color."""


@tool
def add_to_shopping_list(items: list[str]) -> list[str]:
    """Add items to the household's shared grocery list and return the updated list."""


@tool
def find_recipes(query: str, diet: str = "", max_minutes: int = 60) -> list[dict]:
    """Find recipes by dish name or by the ingredients on hand.

    Args:
        query: A dish, cuisine or list of ingredients.
        diet: Restriction such as vegan or gluten-free.
        max_minutes: Longest acceptable preparation and cooking time.
    """


@tool
def check_drug_interactions(medications: list[str]) -> list[dict]:
    """Check two or more medicines or supplements for known interactions and report their severity."""


@tool
def get_nutrition_facts(food: str, serving: str = "100 g") -> dict:
    """Look up calories, macronutrients, vitamins and minerals for a food.

    Args:
        food: Generic food or branded product.
        serving: Portion size, such as "1 cup".
    """


@tool
def log_workout(activity: str, minutes: int, distance_km: float = 0.0) -> dict:
    """Record a completed exercise session in the user's fitness diary."""


@tool
def play_music(query: str, speaker: str = "", shuffle: bool = False) -> str:
    """Start playing a song, album, artist or playlist on Spotify.

    Args:
        query: What to listen to.
        speaker: Output device. Defaults to the one last used.
        shuffle: Play tracks in random order.
    """


@tool
def add_to_playlist(playlist: str, tracks: list[str]) -> dict:
    """Append tracks to one of the user's Spotify playlists."""


@tool
def get_movie_details(title: str, year: int = 0) -> dict:
    """Get a film's plot summary, cast, director, runtime and ratings."""


@tool
def generate_image(prompt: str, aspect: Literal["square", "landscape", "portrait"] = "square") -> str:
    """Generate an image from a text description and return a link to it.

    Args:
        prompt: Subject and visual style of the picture.
        aspect: Shape of the canvas.
    """
