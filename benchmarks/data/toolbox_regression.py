"""Fifty everyday agent tools, for the regression cases of tool selection."""

from datetime import date
from typing import Literal

from research_agent import tool


@tool
def send_email(to: list[str], subject: str, body: str) -> str:
    """Send an email from the user's account and return its message ID.

    Args:
        to: Recipient addresses or contact names.
        subject: The subject line.
        body: Plain-text content of the message.
    """


@tool
def search_mailbox(query: str, sender: str = "", unread_only: bool = False) -> list[dict]:
    """Find emails in the user's inbox and archive, newest first."""


@tool
def post_slack_message(channel: str, text: str) -> str:
    """Post a message to a Slack channel, or send it directly to a teammate."""


@tool
def create_calendar_event(title: str, start: str, minutes: int = 30, attendees: str = "") -> dict:
    """Add an event to the user's calendar and invite any attendees.

    Args:
        title: Name shown on the calendar.
        start: Start time in ISO 8601 format.
        minutes: How long the event lasts.
        attendees: Comma-separated names or addresses.
    """


@tool
def find_common_availability(people: list[str], day: date, minutes: int = 30) -> list[str]:
    """Compare colleagues' calendars and return the slots when all of them are free. Does not book anything."""


@tool
def reserve_meeting_room(office: str, start: str, minutes: int = 60, models: int = 4) -> dict:
    """Reserve a conference room in one of the company's offices.

    Args:
        office: Building or city of the office.
        start: Start time in ISO 8601 format.
        minutes: Length of the reservation.
        models: Minimum capacity needed.
    """


@tool
def request_time_off(first_day: date, last_day: date, kind: Literal["vacation", "sick", "parental"]) -> str:
    """Submit a leave request to the HR system for manager approval."""


@tool
def request_signature(document_id: str, signers: list[str]) -> str:
    """Send a document out for electronic signature through DocuSign.

    Args:
        document_id: ID or name of the contract or form.
        signers: People who must sign, in signing order.
    """


@tool
def search_flights(origin: str, destination: str, depart: date, passengers: int = 1) -> list[dict]:
    """Search airlines for available flights and fares.

    Args:
        origin: Departure city or IATA airport code.
        destination: Arrival city or IATA airport code.
        depart: Day of travel.
        passengers: Number of travellers.
    """


@tool
def get_flight_status(flight_number: str) -> dict:
    """Get live departure and arrival times, gate and delay information for a flight."""


@tool
def search_hotels(location: str, check_in: date, nights: int = 1, max_price: float = 0.0) -> list[dict]:
    """List hotels with rooms available, along with rates and guest ratings.

    Args:
        location: City, neighbourhood or landmark.
        check_in: Arrival date.
        nights: Length of the stay.
        max_price: Highest nightly rate, or 0 for no limit.
    """


@tool
def plan_transit_journey(start: str, end: str, arrive_by: str = "") -> list[dict]:
    """Plan a public transport trip by train, bus, tram or metro, including transfers and departure times."""


@tool
def get_driving_route(start: str, end: str, avoid_tolls: bool = False) -> dict:
    """Return driving directions with distance and an estimated travel time in current traffic."""


@tool
def check_entry_requirements(nationality: str, destination: str, stay_days: int = 14) -> dict:
    """Look up visa and passport rules for visiting a country.

    Args:
        nationality: Country that issued the traveller's passport.
        destination: Country being visited or transited.
        stay_days: Planned length of the visit.
    """


@tool
def get_account_balances() -> list[dict]:
    """Return the current balance of each linked checking, savings and credit card account."""


@tool
def list_bank_transactions(since: date, merchant: str = "", category: str = "") -> list[dict]:
    """List payments and deposits on the user's bank accounts and cards.

    Args:
        since: Earliest posting date to include.
        merchant: Only include this payee or payer.
        category: Spending category, such as groceries or fuel.
    """


@tool
def convert_currency(amount: float, source: str, target: str) -> float:
    """Convert an amount between two currencies at the latest mid-market exchange rate."""


@tool
def get_stock_quote(ticker: str) -> dict:
    """Fetch the latest price, daily change and trading volume for a stock or ETF."""


@tool
def create_invoice(client: str, description: str, amount: float, due_in_days: int = 30) -> dict:
    """Create an invoice in the accounting system and send it to the client.

    Args:
        client: Business or person being billed.
        description: Goods or services supplied.
        amount: Total before tax.
        due_in_days: Payment terms.
    """


@tool
def submit_expense(amount: float, vendor: str, spent_on: date, purpose: str = "") -> str:
    """File a work expense claim so the employee can be reimbursed."""


@tool
def create_github_issue(repo: str, title: str, body: str = "") -> str:
    """Open a GitHub issue for a bug or feature request and return its URL.

    Args:
        repo: Repository in owner/name form.
        title: One-line summary.
        body: Details in Markdown.
    """


@tool
def list_pull_requests(repo: str, state: Literal["open", "merged", "closed"] = "open", author: str = "") -> list[dict]:
    """List a repository's pull requests with their reviewers and approval state."""


@tool
def get_pipeline_result(repo: str, branch: str = "main") -> dict:
    """Get the outcome of the latest CI run on a branch, including any failed jobs and tests."""


@tool
def search_service_logs(service: str, pattern: str = "", last_minutes: int = 60) -> list[str]:
    """Search the application logs of a running service.

    Args:
        service: Name of the service.
        pattern: Text or regular expression to match, such as an error or request ID.
        last_minutes: How far back to look.
    """


@tool
def roll_back_deployment(service: str, environment: Literal["staging", "production"], version: str = "") -> dict:
    """Redeploy an earlier release of a service.

    Args:
        service: Name of the service.
        environment: Where to roll back.
        version: Release tag to restore. Defaults to the previous one.
    """


@tool
def get_on_call_engineer(team: str, when: str = "now") -> dict:
    """Look up who is on call for a team in the PagerDuty rotation."""


@tool
def check_package_advisories(name: str, version: str, ecosystem: Literal["pypi", "npm", "maven"]) -> list[dict]:
    """Report known security vulnerabilities in a dependency and the versions that fix them."""


@tool
def find_crm_contact(query: str) -> list[dict]:
    """Look up a customer contact in the CRM and return their phone, email, job title and account owner.

    Args:
        query: Full or partial name, company or email address.
    """


@tool
def update_deal_stage(deal: str, stage: Literal["qualified", "proposal", "negotiation", "won", "lost"]) -> dict:
    """Move a sales opportunity to another stage of the pipeline."""


@tool
def open_support_ticket(customer: str, problem: str, priority: Literal["low", "normal", "urgent"] = "normal") -> str:
    """Open a help desk ticket on behalf of a customer.

    Args:
        customer: Name or email of the person affected.
        problem: What they reported.
        priority: How quickly the support team should respond.
    """


@tool
def get_order_details(order_id: str) -> dict:
    """Retrieve a store order with its line items, totals, discounts and shipping address."""


@tool
def refund_order(order_id: str, amount: float = 0.0, reason: str = "") -> dict:
    """Refund all or part of an order to the customer's original payment method.

    Args:
        order_id: The store's order number.
        amount: Sum to return, or 0 for the full total.
        reason: Note kept with the refund.
    """


@tool
def track_shipment(tracking_number: str, carrier: str = "") -> dict:
    """Get a parcel's latest location and expected delivery date from the carrier."""


@tool
def search_pubmed(query: str, since_year: int = 2000, limit: int = 10) -> list[dict]:
    """Search PubMed for biomedical research articles and return their abstracts.

    Args:
        query: Topic, condition, treatment or author.
        since_year: Earliest publication year.
        limit: Maximum number of articles.
    """


@tool
def format_citation(identifier: str, style: Literal["apa", "mla", "chicago", "bibtex"] = "apa") -> str:
    """Build a formatted bibliography entry from a DOI or ISBN."""


@tool
def get_compound_properties(compound: str) -> dict:
    """Look up a chemical's formula, molar mass, density, and melting and boiling points in PubChem.

    Args:
        compound: Common name, IUPAC name or CAS number.
    """


@tool
def list_recent_earthquakes(region: str, min_magnitude: float = 2.5, days: int = 7) -> list[dict]:
    """List seismic events recorded near a region, with magnitude, depth and epicentre."""


@tool
def get_weather_forecast(location: str, days: int = 3) -> list[dict]:
    """Get the daily forecast for a place, covering temperature, precipitation and wind.

    Args:
        location: Town, city or postal code.
        days: Number of days ahead, up to 10.
    """


@tool
def get_air_quality(location: str) -> dict:
    """Return the current air quality index with PM2.5, ozone and pollen levels."""


@tool
def set_thermostat(degrees: float, zone: str = "main", mode: Literal["heat", "cool", "auto"] = "auto") -> dict:
    """Set the target temperature of the home's heating or air conditioning.

    Args:
        degrees: Target in the thermostat's configured unit.
        zone: Room or floor to adjust.
        mode: Whether to heat, cool or switch automatically.
    """


@tool
def control_lights(room: str, on: bool = True, brightness: int = 100, color: str = "") -> dict:
    """Switch a room's smart lights on or off, or change their brightness and color."""


@tool
def add_to_shopping_list(items: list[str]) -> list[str]:
    """Add items to the household's shared shopping list and return the updated list."""


@tool
def find_recipes(ingredients: list[str], diet: str = "", max_minutes: int = 60) -> list[dict]:
    """Suggest recipes that use the given ingredients.

    Args:
        ingredients: Foods to cook with.
        diet: Restriction such as vegan or gluten-free.
        max_minutes: Longest acceptable preparation and cooking time.
    """


@tool
def get_nutrition_facts(food: str, serving: str = "100 g") -> dict:
    """Look up the calories, macronutrients, vitamins and minerals in a serving of food."""


@tool
def log_meal(foods: list[str], meal: Literal["breakfast", "lunch", "dinner", "snack"]) -> dict:
    """Record what the user ate in their food diary and update the day's calorie total.

    Args:
        foods: Each food or drink, with the portion if known.
        meal: Which meal to file the entry under.
    """


@tool
def check_drug_interactions(medications: list[str]) -> list[dict]:
    """Check whether medicines or supplements are known to interact, and how severely.

    Args:
        medications: Two or more brand or generic names.
    """


@tool
def get_sleep_summary(night: date, nights: int = 1) -> list[dict]:
    """Read sleep duration, stages and awakenings from the user's fitness tracker."""


@tool
def play_music(query: str, speaker: str = "", shuffle: bool = False) -> str:
    """Start playing a song, album, artist or playlist on Spotify.

    Args:
        query: What to play. A genre or mood also works.
        speaker: Device to play on. Defaults to the active one.
        shuffle: Play tracks in random order.
    """


@tool
def find_streaming_options(title: str, country: str = "US") -> list[dict]:
    """Find which services offer a movie or TV series to stream, rent or buy."""


@tool
def get_cinema_showtimes(near: str, day: date, film: str = "") -> list[dict]:
    """List movie screenings at nearby theaters.

    Args:
        near: City, neighbourhood or postal code.
        day: Date of the screenings.
        film: Limit the results to one title.
    """
