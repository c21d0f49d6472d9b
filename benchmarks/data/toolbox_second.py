"""Fifty stub tools for measuring tool selection (second development set, model-written)."""

from datetime import date
from typing import Literal

from research_agent import tool


@tool
def book_conference_room(start: str, minutes: int, capacity: int = 4, room: str = "") -> dict:
    """Reserve a meeting room in the office.

    Args:
        start: When the booking begins, in ISO 8601 format.
        minutes: How long the room is needed.
        capacity: Minimum number of models.
        room: A specific room, or empty for any that is free.
    """


@tool
def request_time_off(first_day: date, last_day: date, kind: Literal["vacation", "sick", "parental"]) -> dict:
    """Submit a leave request to the HR system for the user's manager to approve."""


@tool
def get_leave_balance() -> dict:
    """Return how many vacation and sick days the user has accrued, used and remaining this year."""


@tool
def lookup_employee(query: str) -> list[dict]:
    """Search the staff directory for a colleague's job title, team, manager, desk and contact details."""


@tool
def search_drive(query: str, file_type: Literal["any", "doc", "sheet", "slides", "pdf"] = "any") -> list[dict]:
    """Find files in the company's Google Drive by title or content.

    Args:
        query: Keywords to look for.
        file_type: Limit results to one kind of file.
    """


@tool
def share_document(document: str, people: list[str], role: Literal["viewer", "commenter", "editor"] = "viewer") -> str:
    """Grant other people access to a Drive file or folder.

    Args:
        document: Title or ID of the item.
        people: Names or email addresses to add.
        role: Permission level they receive.
    """


@tool
def send_for_signature(document: str, signers: list[str], expires_in_days: int = 14) -> dict:
    """Send a contract or form through DocuSign to collect electronic signatures."""


@tool
def get_meeting_transcript(meeting: str, day: date) -> str:
    """Fetch the transcript of a recorded Zoom meeting, with speaker names and timestamps."""


@tool
def search_trains(from_station: str, to_station: str, day: date, first_class: bool = False) -> list[dict]:
    """Search intercity rail timetables and ticket prices.

    Args:
        from_station: Station or city where the journey starts.
        to_station: Station or city where it ends.
        day: Date of the journey.
        first_class: Quote first-class rather than standard fares.
    """


@tool
def search_rental_cars(location: str, pickup: date, dropoff: date, vehicle_class: str = "economy") -> list[dict]:
    """Compare car rental offers at an airport or in a city.

    Args:
        location: Where the vehicle will be collected.
        pickup: First day of the rental.
        dropoff: Day it will be returned.
        vehicle_class: For example economy, SUV or van.
    """


@tool
def check_in_for_flight(
    booking_reference: str, last_name: str, model: Literal["any", "aisle", "window"] = "any"
) -> str:
    """Complete online check-in with the airline and return a link to the boarding pass."""


@tool
def get_travel_advisory(country: str) -> dict:
    """Get the government's current safety guidance for a country, including risk level and regions to avoid."""


@tool
def reserve_table(restaurant: str, when: str, party_size: int = 2, notes: str = "") -> dict:
    """Make a restaurant reservation.

    Args:
        restaurant: Name of the venue.
        when: Local date and time of the sitting.
        party_size: Number of diners.
        notes: Allergies, seating wishes or special occasions.
    """


@tool
def request_ride(pickup: str, dropoff: str, size: Literal["standard", "xl"] = "standard") -> dict:
    """Order a taxi or rideshare car. Returns the driver, arrival estimate and fare."""


@tool
def transfer_funds(from_account: str, to_account: str, amount: float) -> dict:
    """Move money between the user's own bank accounts.

    Args:
        from_account: Nickname or last four digits of the account to debit.
        to_account: Nickname or last four digits of the account to credit.
        amount: Sum in the accounts' currency.
    """


@tool
def pay_bill(payee: str, amount: float, pay_on: str = "today") -> dict:
    """Pay a saved biller, such as a utility, insurer or landlord, now or on a scheduled date."""


@tool
def freeze_card(card: str, frozen: bool = True) -> str:
    """Temporarily block or unblock all new purchases on a debit or credit card."""


@tool
def get_crypto_price(coin: str, currency: str = "USD") -> dict:
    """Get the spot price, 24-hour change and market cap of a cryptocurrency.

    Args:
        coin: Name or symbol, for example bitcoin or BTC.
        currency: Fiat currency to quote in.
    """


@tool
def place_stock_order(symbol: str, side: Literal["buy", "sell"], quantity: int, limit_price: float = 0.0) -> dict:
    """Place a trade through the user's brokerage account.

    Args:
        symbol: Ticker of the stock or fund.
        side: Direction of the trade.
        quantity: Number of shares.
        limit_price: Worst acceptable price, or 0 for a market order.
    """


@tool
def get_portfolio_holdings(account: Literal["all", "taxable", "retirement"] = "all") -> list[dict]:
    """List the user's investment positions with market value, cost basis and unrealized gain or loss."""


@tool
def get_company_financials(company: str, statement: Literal["income", "balance", "cash_flow"], year: int) -> dict:
    """Retrieve a public company's reported financial statements from its SEC filings.

    Args:
        company: Company name or ticker.
        statement: Which statement to return.
        year: Fiscal year.
    """


@tool
def list_pods(namespace: str = "default", selector: str = "") -> list[dict]:
    """List Kubernetes pods with their status, restart count and age."""


@tool
def scale_deployment(name: str, replicas: int, namespace: str = "default") -> dict:
    """Change the number of replicas of a Kubernetes deployment.

    Args:
        name: Deployment to resize.
        replicas: Desired number of pods.
        namespace: Namespace that contains it.
    """


@tool
def set_feature_flag(flag: str, enabled: bool, rollout_percent: int = 100, environment: str = "production") -> dict:
    """Enable or disable a feature flag, optionally for only a share of users.

    Args:
        flag: The flag's key.
        enabled: Whether the feature is on.
        rollout_percent: Percentage of users who get it.
        environment: Environment the change applies to.
    """


@tool
def get_on_call(team: str, at: str = "now") -> dict:
    """Show who is on call for a team according to its PagerDuty schedule."""


@tool
def trigger_incident(service: str, summary: str, severity: Literal["sev1", "sev2", "sev3"] = "sev2") -> dict:
    """Declare an incident in PagerDuty and page the service's on-call engineer."""


@tool
def check_vulnerabilities(package: str, version: str, ecosystem: Literal["pypi", "npm", "maven", "go"]) -> list[dict]:
    """Look up known security advisories (CVEs) that affect a version of an open-source package.

    Args:
        package: Name of the dependency.
        version: Exact version in use.
        ecosystem: Registry it is published on.
    """


@tool
def lookup_dns(domain: str, record_type: Literal["A", "AAAA", "CNAME", "MX", "TXT", "NS"] = "A") -> list[str]:
    """Resolve the DNS records of a domain name."""


@tool
def create_lead(name: str, company: str, email: str = "", source: str = "") -> dict:
    """Add a new sales prospect to Salesforce.

    Args:
        name: The person's full name.
        company: Their employer.
        email: Their work address.
        source: How we met them, such as a webinar or referral.
    """


@tool
def update_deal_stage(deal: str, stage: Literal["qualified", "proposal", "negotiation", "won", "lost"]) -> dict:
    """Move a Salesforce opportunity to a different stage of the sales pipeline."""


@tool
def log_account_activity(account: str, notes: str, kind: Literal["call", "meeting", "email"] = "call") -> str:
    """Record notes from a conversation with a client on their CRM account timeline."""


@tool
def cancel_subscription(customer: str, immediately: bool = False) -> dict:
    """Cancel a customer's recurring subscription in Stripe.

    Args:
        customer: Customer ID, name or billing email.
        immediately: End access now rather than at the close of the billing period.
    """


@tool
def change_subscription_plan(customer: str, plan: str, billing: Literal["monthly", "annual"] = "monthly") -> dict:
    """Upgrade or downgrade a customer's subscription. The price difference is prorated."""


@tool
def search_pubmed(query: str, since_year: int = 0, reviews_only: bool = False) -> list[dict]:
    """Search the published biomedical literature in PubMed.

    Args:
        query: Keywords or MeSH terms.
        since_year: Exclude articles older than this.
        reviews_only: Return only systematic reviews and meta-analyses.
    """


@tool
def search_clinical_trials(condition: str, location: str = "", recruiting: bool = True, phase: int = 0) -> list[dict]:
    """Find studies registered on ClinicalTrials.gov, with their eligibility criteria and sites.

    Args:
        condition: Disease or treatment under study.
        location: City or country of the study site.
        recruiting: Only include trials that are accepting participants.
        phase: Trial phase from 1 to 4, or 0 for any.
    """


@tool
def get_gene_info(symbol: str, species: str = "human") -> dict:
    """Get a gene's function, chromosomal location, transcripts and associated diseases."""


@tool
def list_earthquakes(region: str, min_magnitude: float = 2.5, days: int = 7) -> list[dict]:
    """List recent seismic events from the USGS catalog.

    Args:
        region: Place to search around.
        min_magnitude: Ignore weaker events.
        days: Number of days to look back.
    """


@tool
def get_air_quality(location: str) -> dict:
    """Return the current air quality index and pollutant levels (PM2.5, ozone, NO2) for a location."""


@tool
def get_country_indicator(countries: list[str], indicator: str, start_year: int = 2000) -> list[dict]:
    """Fetch yearly economic or demographic statistics from the World Bank.

    Args:
        countries: Country names or ISO codes.
        indicator: Measure such as GDP, population or inflation.
        start_year: First year of the series.
    """


@tool
def set_door_lock(door: str, locked: bool = True) -> str:
    """Lock or unlock one of the home's smart door locks."""


@tool
def start_vacuum(rooms: list[str], mop: bool = False) -> str:
    """Send the robot vacuum to clean the floors.

    Args:
        rooms: Rooms to clean. An empty list means the whole home.
        mop: Also wet-mop hard surfaces.
    """


@tool
def get_energy_usage(start: date, end: date, resolution: Literal["hour", "day", "month"] = "day") -> list[dict]:
    """Read the household's electricity consumption in kWh, and its cost, from the smart meter."""


@tool
def track_parcel(tracking_number: str, carrier: str = "") -> dict:
    """Get the latest location and expected delivery time of a shipment.

    Args:
        tracking_number: Code from the shipping confirmation.
        carrier: UPS, FedEx, DHL or USPS. Guessed from the number if omitted.
    """


@tool
def book_doctor_appointment(reason: str, day: date, provider: str = "", video: bool = False) -> dict:
    """Schedule a visit with a clinician through the patient portal.

    Args:
        reason: Symptoms or purpose of the visit.
        day: Preferred date.
        provider: A doctor's name or a specialty.
        video: Request a telehealth consultation.
    """


@tool
def refill_prescription(medication: str, pharmacy: str = "", deliver: bool = False) -> dict:
    """Ask the pharmacy to refill one of the user's existing prescriptions."""


@tool
def get_sleep_summary(nights: int = 1) -> list[dict]:
    """Get sleep duration, stages and wake-ups recorded by the user's wearable for recent nights."""


@tool
def find_streaming_options(title: str, country: str = "US") -> list[dict]:
    """Show which services offer a movie or TV series to stream, rent or buy."""


@tool
def search_podcasts(query: str, max_minutes: int = 0) -> list[dict]:
    """Search podcast episodes by topic, show or guest.

    Args:
        query: What to search for.
        max_minutes: Longest episode to include, or 0 for any length.
    """


@tool
def search_photos(description: str, person: str = "", year: int = 0) -> list[dict]:
    """Search the user's photo library.

    Args:
        description: Objects, scenes or places that appear in the picture.
        person: Name of a tagged face.
        year: Year it was taken.
    """


@tool
def get_sports_scores(team: str, league: str = "", last_games: int = 1) -> list[dict]:
    """Get live scores and recent match results for a sports team."""
