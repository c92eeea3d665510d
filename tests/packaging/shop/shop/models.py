import uuid

from django.contrib.auth.models import AbstractBaseUser, BaseUserManager, PermissionsMixin
from django.db import models


class Customer(AbstractBaseUser, PermissionsMixin):
    """Far from Django's own user: no number, user name, `is_staff` or `is_active` column."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    address = models.EmailField(unique=True)

    USERNAME_FIELD = EMAIL_FIELD = "address"
    objects = BaseUserManager()
